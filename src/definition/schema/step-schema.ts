import { z } from 'zod';
import {
  condition,
  count,
  description,
  formula,
  formulas,
  formulaText,
  literal,
  name,
  retry,
  scalarFormula,
  sqlText,
  tableName,
  template,
  text,
  withRole,
} from './common.js';
import { callLimits } from './connection-schema.js';

const outcome = z.strictObject(
  {
    then: z.enum(['continue', 'nextRow', 'nextItem']).optional().describe('Where the row goes next.'),
    goto: z
      .union([withRole('step', text), z.int()])
      .optional()
      .describe('The name or number of a step in the same list.'),
    endJob: z
      .enum(['success', 'retry', 'failed', 'disable'])
      .optional()
      .describe('Ends the job with this exit status.'),
    log: z.union([z.boolean(), template]).optional().describe('Logs an error. A text may hold {FORMULA} placeholders.'),
    transaction: z.enum(['commit', 'rollback', 'none']).optional().describe('What happens to the pending work.'),
  },
  {
    error: (issue) => (issue.code === 'invalid_type' ? 'Expected a mapping, such as { then: nextRow }.' : undefined),
  },
);

const outcomes = z.strictObject({
  failure: outcome.optional().describe('The database refused the step, or a formula or hook failed.'),
  success: outcome.optional().describe('Stands for zero, one and many.'),
  zero: outcome.optional().describe('No row was found or changed.'),
  one: outcome.optional().describe('One row was found or changed.'),
  many: outcome.optional().describe('Several rows were found or changed.'),
});

const comparisons = z.strictObject({
  value: literal.optional(),
  ne: formula.optional().describe('The column differs from this.'),
  lt: formula.optional().describe('The column is less than this.'),
  lte: formula.optional().describe('The column is at most this.'),
  gt: formula.optional().describe('The column is greater than this.'),
  gte: formula.optional().describe('The column is at least this.'),
  like: formula.optional().describe('The column fits this LIKE pattern.'),
  ignoreCase: formula.optional().describe('The column equals this, whatever the case.'),
  in: formula.optional().describe('The column equals an element of this list.'),
  notIn: formula.optional().describe('The column differs from every element of this list.'),
  isNull: z.boolean().optional().describe('Whether the column is NULL.'),
});

export const matchSchema = z.record(z.string(), z.union([scalarFormula, comparisons]));

export const identifier = z.string().regex(/^[A-Za-z_]\w*$/, 'Write a name of letters, digits and underscores.');

/** One mapping for every operation, so that a misspelt operation is an unknown key like any other. */
export const stepSchema = z.strictObject({
  name: name.describe('Unique in the file. Formulas read the step as $name.'),
  description: description.optional(),

  seek: tableName.optional().describe('Finds rows in this table.'),
  insert: tableName.optional().describe('Adds a row to this table.'),
  update: tableName.optional().describe('Changes the matching row of this table.'),
  delete: tableName.optional().describe('Removes the matching row of this table.'),
  upsert: tableName.optional().describe('Changes the matching row of this table, or else adds one.'),
  sql: sqlText.optional().describe('Runs one statement. Each :name is bound from "params".'),
  publish: withRole('type', name).optional().describe('Sends a message of this type when the transaction commits.'),
  script: withRole('script', text).optional().describe('Calls this script from the extensions.'),
  http: withRole('connection', text).optional().describe('Calls this connection of rowgate.yaml.'),
  forEach: formulaText.optional().describe('Runs "steps" for each element of this list, or each row of this $step.'),
  use: withRole('sharedSteps', text)
    .optional()
    .describe('Runs the shared steps of this name, from the folder "steps", with "params".'),

  match: matchSchema.optional().describe('Columns, each with a formula to equal or with comparisons. All must hold.'),
  orderBy: z
    .union([text, z.array(text)])
    .optional()
    .describe('Columns to sort by, such as [created desc, id].'),
  limit: count.optional().describe('The most rows to find.'),
  set: formulas.optional().describe('Columns and their formulas.'),
  setOnInsert: formulas.optional().describe('Columns that an upsert sets only when it inserts.'),
  setFrom: z
    .strictObject({
      object: formulaText.describe('A formula that gives an object.'),
      except: z.array(text).optional().describe('Columns to leave out.'),
    })
    .optional()
    .describe('Sets each column that an object has a field for.'),
  onlyIf: condition.optional().describe('Leaves a matched row alone unless this is TRUE. It may read $target.'),
  multiple: z.boolean().optional().describe('Lets the step change several rows.'),
  params: formulas.optional().describe('Parameters and their formulas.'),
  body: formulas.optional().describe('The fields of the message or request, and their formulas.'),
  id: formula.optional().describe('The id of the message.'),
  headers: formulas.optional().describe('The headers of the message or request, and their formulas.'),
  queue: name.optional().describe('The queue to send to, for a consumer other than these types.'),
  exchange: name.optional().describe('The RabbitMQ exchange to send to.'),
  routingKey: z.string().optional().describe('Goes with "exchange". Default: the name under "publish".'),
  connection: withRole('connection', name)
    .optional()
    .describe('The connection of rowgate.yaml to seek in, or to publish to.'),
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']).optional().describe('Default: GET, or POST with a "body".'),
  path: withRole('template', z.string())
    .optional()
    .describe("Added to the connection's URL. It may hold {FORMULA} placeholders."),
  query: formulas.optional().describe('The parameters of the URL and their formulas.'),
  concurrency: callLimits.concurrency,
  rate: callLimits.rate,
  as: identifier.optional().describe('What formulas call the element. Default: item.'),
  index: identifier.optional().describe('What formulas call the position of the element, from 1.'),
  get steps() {
    return z.array(stepSchema).min(1).optional().describe('The steps to run for each element.');
  },

  when: condition.optional().describe('A formula that runs, skips or steers before the step.'),
  on: outcomes.optional().describe('What follows each outcome.'),
  retry: retry.optional().describe('Tries the step again before its failure outcome applies.'),
  before: withRole('hook', text).optional().describe('A hook from the extensions that may change the values.'),
  after: withRole('hook', text).optional().describe('A hook from the extensions that may change the resulting row.'),
  independent: z
    .boolean()
    .optional()
    .describe("Vouches that this SQL, or the table's triggers, touch nothing that another row's steps touch."),
});

export type StepSpec = z.output<typeof stepSchema>;
export type MatchSpec = z.output<typeof matchSchema>;
export type OutcomeSpec = z.output<typeof outcome>;
