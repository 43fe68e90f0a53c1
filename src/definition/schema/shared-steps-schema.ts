import { z } from 'zod';
import { description, formulas } from './common.js';
import { identifier, stepSchema } from './step-schema.js';

export const sharedStepsSchema = z.strictObject({
  description: description.optional(),
  params: z
    .array(identifier)
    .optional()
    .describe('The names that "use" gives values for. Formulas read them as $$name.'),
  steps: z.array(stepSchema).min(1).describe('What runs in place of the step that uses this file.'),
  result: formulas
    .optional()
    .describe('Names and their formulas. Later steps read them from the step that uses this file.'),
  anchors: z.unknown().optional().describe('Not read: a place for YAML anchors that the rest of the file uses.'),
});

export type SharedStepsSpec = z.output<typeof sharedStepsSchema>;
