import { z } from 'zod';
import { checkingKeys } from './checks-schema.js';
import {
  condition,
  count,
  description,
  duration,
  formulas,
  formulaText,
  name,
  sharedSettings,
  template,
  typeDefaults,
} from './common.js';
import { schedule } from './schedule-schema.js';
import { sourceSchema } from './source-schema.js';
import { stepSchema } from './step-schema.js';
import { webhookSchema } from './webhook-schema.js';

const MAX_VARIABLES = 200;

const binding = z.strictObject({
  exchange: name.describe('The exchange.'),
  exchangeType: z
    .enum(['topic', 'direct', 'fanout', 'headers'])
    .optional()
    .describe('What the exchange is made as, if it is missing. Default: topic.'),
  routingKey: z.string().optional().describe('The key or pattern. Default: the name of the type.'),
});

export const typeSchema = z.strictObject({
  type: name.describe('The name of the message type.'),
  description: description.optional(),
  queue: name.optional().describe('The queue to consume. Default: the name of the type.'),
  bind: z.array(binding).optional().describe('The RabbitMQ exchanges that feed the queue.'),
  webhook: webhookSchema.optional().describe('Has every worker take its messages at POST /hooks/TYPE.'),
  accept: condition.optional().describe('A formula over $message that picks this type on a shared queue.'),
  id: formulaText
    .optional()
    .describe("A formula over the first row that gives the message's id. Default: the broker's id."),
  key: formulaText
    .optional()
    .describe('A formula over the first row. Messages with the same key take effect in order.'),
  schema: template
    .optional()
    .describe('The schema of the unqualified tables, such as tenant_{tenantId}. It begins with a fixed part.'),
  settings: formulas
    .optional()
    .describe("Postgres settings with a dot in their name, and their formulas, for the message's transaction."),
  track: z
    .record(name, formulaText)
    .optional()
    .describe('Formulas over each row that give business keys, by which `rowgate find` finds the message.'),
  keepBody: duration.optional().describe('How long the body of a success is kept. Default: not at all.'),
  ...typeDefaults,
  ...sharedSettings,
  loops: z
    .strictObject({ max: count.describe('The most backward jumps that a row may take.') })
    .optional()
    .describe('Allows jumps backward.'),
  concurrency: count
    .optional()
    .describe(
      'The most transactions that one worker runs at once. A type that Rowgate cannot batch has one, unless this says more.',
    ),
  schedule: schedule.optional(),
  source: sourceSchema.optional().describe('How a body becomes rows.'),
  variables: formulas
    .refine((variables) => Object.keys(variables).length <= MAX_VARIABLES, `At most ${MAX_VARIABLES} variables fit.`)
    .optional()
    .describe('Formulas that others read as $$name, each computed at most once per row.'),
  ...checkingKeys,
  steps: z.array(stepSchema).min(1).describe('What each row runs through.'),
  anchors: z.unknown().optional().describe('Not read: a place for YAML anchors that the rest of the file uses.'),
});

export type TypeSpec = z.output<typeof typeSchema>;
