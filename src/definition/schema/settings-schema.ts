import { z } from 'zod';
import { sharedSettings, typeDefaults } from './common.js';

const queue = z.strictObject({
  unaccepted: z.enum(['dead', 'ignore']).describe('What becomes of a message that no type accepts. Default: dead.'),
});

export const settingsSchema = z.strictObject({
  ...sharedSettings,
  queues: z.record(z.string(), queue).optional().describe('Settings by queue.'),
  defaults: z.strictObject(typeDefaults).optional().describe('What holds for each type that does not say otherwise.'),
});

export type SettingsSpec = z.output<typeof settingsSchema>;
