import { z } from 'zod';
import {
  condition,
  description,
  formulas,
  name,
  retry,
  sharedSettings,
  template,
  text,
  timeout,
  withRole,
} from './common.js';
import { schedule } from './schedule-schema.js';
import { stepSchema } from './step-schema.js';
import { typeSchema } from './type-schema.js';

const MOST_CONCURRENT = 64;

const link = z.strictObject({
  task: withRole('task', name).describe('The task that this one follows, or "start".'),
  on: z
    .enum(['success', 'failure', 'completion', 'started'])
    .optional()
    .describe('What that task must reach. Default: success.'),
  if: condition.optional().describe('A formula that must be TRUE at that moment.'),
});

const transaction = z.strictObject({
  join: z.boolean().optional().describe("Runs the task in the workflow's transaction."),
  commitOnSuccess: z.boolean().optional().describe('Commits that transaction when the task succeeds.'),
  rollbackOnFailure: z.boolean().optional().describe('Rolls that transaction back when the task fails.'),
});

const { sql, publish, script, http, params, body, id, headers, queue, exchange, routingKey } = stepSchema.shape;
const { connection, method, path, query, concurrency, rate } = stepSchema.shape;

const taskSchema = z.strictObject({
  name: name.describe('Unique in the file. Formulas read the task as $name.'),
  description: description.optional(),

  run: withRole('type', name).optional().describe('Runs this type: over "file", over its source table, or else once.'),
  sql,
  check: withRole('check', name).optional().describe('Runs this static check.'),
  recycle: withRole('type', name).optional().describe("Runs this type's rejected rows again."),
  publish,
  script,
  http,
  assign: formulas.optional().describe('Variables and the formulas of their new values.'),
  workflow: withRole('workflow', name).optional().describe('Runs this workflow, and waits for its end.'),

  file: template
    .optional()
    .describe('The file to load, from the working directory. It may hold {FORMULA} placeholders.'),
  from: text.optional().describe('The step of the type, or the task of the workflow, to begin at.'),
  remove: z.boolean().optional().describe('Takes the rows that break the check out of their table.'),
  set: formulas.optional().describe('Variables of the other workflow and their formulas.'),
  thread: z.enum(['main', 'worker']).optional().describe('Where the script runs. Default: main.'),
  params,
  body,
  id,
  headers,
  queue,
  exchange,
  routingKey,
  connection,
  method,
  path,
  query,
  concurrency,
  rate,

  after: z
    .array(z.union([withRole('task', name), link]))
    .min(1)
    .optional()
    .describe('The links that lead here. Default: [start].'),
  join: z.enum(['all', 'any']).optional().describe('How many of the links must hold. Default: all.'),
  when: condition.optional().describe('Skips the task unless this is TRUE.'),
  before: withRole('script', text)
    .optional()
    .describe('A script from the extensions that may skip or postpone the task.'),
  retry: retry.optional().describe('Tries the task again before it counts as failed.'),
  timeout: timeout.optional().describe("How long one try may take. Default: the workflow's."),
  transaction: transaction.optional().describe("The task's part in the workflow's transaction."),
  failWorkflow: z.boolean().optional().describe('Stops everything at once if the task fails.'),
});

const variable = z.union([
  z.string(),
  z.number(),
  z.boolean(),
  z.null(),
  z.array(z.unknown()),
  z.strictObject({
    default: z.unknown().optional().describe('The value at the start of a run.'),
    persistent: z.boolean().optional().describe('Starts with the value that the last successful run assigned.'),
  }),
]);

export const workflowSchema = z.strictObject({
  workflow: name.describe('The name of the workflow.'),
  description: description.optional(),
  queue: name.optional().describe('The queue whose messages start it. Default: the name of the workflow.'),
  bind: typeSchema.shape.bind,
  schedule: schedule.optional(),
  maxConcurrent: z.int().min(1).max(MOST_CONCURRENT).optional().describe('The most tasks at once. Default: 4.'),
  timeout: timeout.optional().describe('How long one try of a task may take. Default: no limit.'),
  timezone: sharedSettings.timezone,
  retention: sharedSettings.retention,
  variables: z
    .record(z.string(), variable)
    .optional()
    .describe('Values, not formulas, that others read as $$name. A message or --set overrides them.'),
  tasks: z.array(taskSchema).min(1).describe('What a run does.'),
  anchors: typeSchema.shape.anchors,
});

export type WorkflowSpec = z.output<typeof workflowSchema>;
export type TaskSpec = z.output<typeof taskSchema>;
