import { z } from 'zod';
import { description, text } from './common.js';

const row = z.record(z.string(), z.unknown());
const rows = z.array(row);
const tables = z.record(z.string(), rows);

const status = z.enum(['success', 'retry', 'failed', 'disable', 'duplicate', 'waiting', 'ignored']);

const event = z.strictObject({
  send: text.optional().describe('Sends a message to this type, or to this queue.'),
  run: text
    .optional()
    .describe('Runs this type or workflow as "rowgate run" does, a type on its "file" if it has one.'),
  recycle: text.optional().describe('Runs the rejected rows of this type again.'),
  check: text.optional().describe('Runs this static check.'),
  enable: text.optional().describe('Enables this type, and delivers the messages that waited for it.'),
  sql: text.optional().describe('Runs SQL, to change something between two messages.'),

  body: z.unknown().optional().describe('The body, which is sent as JSON.'),
  text: z.string().optional().describe('The body, which is sent as it is written.'),
  file: text.optional().describe('A file that holds the body. The path starts at the test file.'),
  contentType: text.optional().describe('Default: what the extension of "file" names, else none.'),
  id: text.optional().describe("The broker's id of the message. Default: message-1, message-2 and so on."),
  name: text.optional().describe('What $message.name reads. Default: the name under "send".'),
  routingKey: text.optional().describe('What $message.routingKey reads.'),
  headers: row.optional().describe('What $message.headers reads.'),

  status: z
    .union([status, z.array(status).min(1)])
    .optional()
    .describe('How it must end, or a list with the status of each delivery. Default: success.'),
  type: text.optional().describe('The type that must accept the message, on a shared queue.'),
  reason: text.optional().describe('A text that its last reason to retry, fail or disable must contain.'),
});

const published = z.strictObject({
  type: text.optional().describe('The name under "publish".'),
  body: z.unknown().optional().describe('The whole body.'),
  id: z.unknown().optional().describe('The id.'),
  headers: row.optional().describe('All the headers.'),
  queue: text.optional().describe('The queue that it is sent to.'),
  exchange: text.optional().describe('The exchange that it is sent to.'),
  routingKey: z.string().optional().describe('Its routing key.'),
  connection: text.optional().describe('The connection that it is sent to.'),
  status: status.optional().describe('How it must end, if one of your types takes it. Default: success or duplicate.'),
});

const method = text.optional().describe('Such as GET.');
const path = z.string().optional().describe("The step's path, percent-encoded.");

const reply = z.strictObject({
  method,
  path,
  status: z.int().min(200).max(599).optional().describe('Default: 200.'),
  body: z.unknown().optional().describe('It is sent as JSON.'),
  times: z.int().min(1).optional().describe('How many calls it answers. Default: all that fit its method and path.'),
});
const replies = z.record(z.string(), z.array(reply));

const call = z.strictObject({
  connection: text.optional().describe('The name of the connection.'),
  method,
  path,
  query: row.optional().describe('All the parameters, as texts.'),
  headers: row.optional().describe("All the step's headers, in lower case."),
  body: z.unknown().optional().describe('The whole body.'),
});

const query = z.strictObject({
  sql: text.describe('One query.'),
  rows: rows.describe('All the rows that it must give, in order.'),
});

const expectations = z.strictObject({
  rows: tables.optional().describe('All the rows of each table or view, in any order. Only the named columns count.'),
  errors: rows.optional().describe('All the rows of the "errors" view, in any order. "message" may be a part.'),
  published: z.array(published).optional().describe('All the messages that were published, in order.'),
  calls: z.array(call).optional().describe('All the calls that connections were given, in order.'),
  queries: z.array(query).optional().describe('Queries and their results.'),
});

const test = z.strictObject({
  name: text.describe('What the test shows.'),
  given: tables.optional().describe('Rows to insert first, by table.'),
  replies: replies.optional().describe('What each connection answers. The first that fits a call counts.'),
  when: z.array(event).min(1).describe('What happens, in order.'),
  expect: expectations.optional().describe('What must hold at the end.'),
});

export const testFileSchema = z.strictObject({
  description: description.optional(),
  given: tables.optional().describe('Rows to insert before each test of this file, by table.'),
  replies: replies.optional().describe("Replies for each test of this file, after the test's own."),
  tests: z.array(test).min(1).describe('Each starts from the database as schema.sql left it.'),
  anchors: z.unknown().optional().describe('Not read: a place for YAML anchors that the rest of the file uses.'),
});

export type TestSpec = z.output<typeof test>;
export type EventSpec = z.output<typeof event>;
export type TablesSpec = z.output<typeof tables>;
export type MessageStatus = z.output<typeof status>;
