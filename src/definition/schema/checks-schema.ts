import { z } from 'zod';
import {
  condition,
  description,
  duration,
  name,
  quantity,
  tableName,
  template,
  text,
  timezone,
  withRole,
} from './common.js';
import { matchSchema } from './step-schema.js';

const LEAST_INTERVAL_MS = 1000;

const values = z.array(withRole('fieldOrFormula', text)).min(1);

const checkSchema = z.strictObject({
  name: name.describe('Names the check in errors and in the summary.'),
  description: description.optional(),
  unique: values.optional().describe('No two rows may share these fields or formulas.'),
  references: tableName.optional().describe('This table must hold a row that fits "match".'),
  match: matchSchema.optional().describe('Columns of the referenced table, each with a formula to equal.'),
  condition: condition.optional().describe('A formula that must not be FALSE.'),
  notNull: values.optional().describe('These fields or formulas must have a value.'),
  message: template
    .optional()
    .describe('The error of a row that breaks the check. It may hold {FORMULA} placeholders.'),
});

const maxErrors = quantity((written) => {
  const [, rows, percent] = /^(?:(\d+)|(\d+(?:\.\d+)?) ?%)$/.exec(written) ?? [];
  if (rows !== undefined) return { amount: Number(rows), unit: 'rows' } as const;
  return Number(percent) <= 100 ? ({ amount: Number(percent), unit: 'percent' } as const) : undefined;
}, 'Write a number of rows, such as 100, or a share, such as 5%.');

/** The keys of a type. */
export const checkingKeys = {
  checks: z.array(checkSchema).optional().describe('What a row must meet before it runs any step.'),
  maxErrors: maxErrors.optional().describe('Loads nothing if more rows break a check: a count, or a share such as 5%.'),
  recycle: z
    .strictObject({
      key: values.optional().describe('A newer row with the same values of these fields replaces a rejected one.'),
      every: duration
        .refine((ms) => ms >= LEAST_INTERVAL_MS, 'Write a duration of at least 1s.')
        .optional()
        .describe('How often the workers recycle.'),
    })
    .optional()
    .describe('Runs the rejected rows again after each "rowgate run".'),
  afterLoad: z.array(withRole('check', name)).optional().describe('The static checks to run after each "rowgate run".'),
};

export const staticCheckSchema = z.strictObject({
  check: name.describe('The name of the static check.'),
  description: description.optional(),
  table: tableName.describe('The table or view to check.'),
  timezone: timezone.optional(),
  checks: z.array(checkSchema).optional().describe("What each row must meet, beside the table's own constraints."),
});

export type CheckSpec = z.output<typeof checkSchema>;
