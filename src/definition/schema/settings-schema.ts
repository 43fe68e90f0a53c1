import { z } from 'zod';
import { name, sharedSettings, typeDefaults } from './common.js';
import { connectionSchema } from './connection-schema.js';

const queue = z.strictObject({
  unaccepted: z.enum(['dead', 'ignore']).describe('What becomes of a message that no type accepts. Default: dead.'),
});

const notify = z.strictObject({
  on: z
    .array(z.enum(['dead', 'disabled', 'held', 'runFailed']))
    .min(1)
    .describe('The events to tell of.'),
  connection: name.optional().describe('The HTTP connection to post to.'),
  publish: name.optional().describe('The type of a message to send, in place of a post.'),
  queue: name.optional().describe("Where that message goes. Default: its type's queue."),
});

export type NotifySpec = z.output<typeof notify>;

export const settingsSchema = z.strictObject({
  ...sharedSettings,
  queues: z.record(z.string(), queue).optional().describe('Settings by queue.'),
  connections: z.record(z.string(), connectionSchema).optional().describe('Other systems, by name.'),
  secrets: z.array(z.string()).optional().describe("The environment variables that SECRET('NAME') may read."),
  notify: z.array(notify).optional().describe('Whom to tell of failures.'),
  consoleUrl: z
    .string()
    .regex(/^https?:\/\/[^\s#]+$/, 'Expected a URL that begins with http:// or https://, with no #.')
    .optional()
    .describe("Where the links in notifications lead. Default: the worker's own address."),
  defaults: z.strictObject(typeDefaults).optional().describe('What holds for each type that does not say otherwise.'),
});

export type SettingsSpec = z.output<typeof settingsSchema>;
