import { z } from 'zod';
import { sharedSettings, typeDefaults } from './common.js';
import { connectionSchema } from './connection-schema.js';

const queue = z.strictObject({
  unaccepted: z.enum(['dead', 'ignore']).describe('What becomes of a message that no type accepts. Default: dead.'),
});

export const settingsSchema = z.strictObject({
  ...sharedSettings,
  queues: z.record(z.string(), queue).optional().describe('Settings by queue.'),
  connections: z.record(z.string(), connectionSchema).optional().describe('Other systems, by name.'),
  secrets: z.array(z.string()).optional().describe("The environment variables that SECRET('NAME') may read."),
  defaults: z.strictObject(typeDefaults).optional().describe('What holds for each type that does not say otherwise.'),
});

export type SettingsSpec = z.output<typeof settingsSchema>;
