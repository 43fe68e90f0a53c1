import { z } from 'zod';
import { acceptedBy, count, formulas, sqlText, tableName, text, withRole } from './common.js';

const scalarType = z.enum(['text', 'integer', 'decimal', 'boolean', 'date', 'timestamp', 'json']);

const fieldOptions = z.strictObject({
  type: scalarType.optional().describe('What the value is converted to.'),
  get fields() {
    return z
      .record(z.string(), z.union([scalarType, fieldOptions]))
      .optional()
      .describe('The fields of a nested object.');
  },
  get list() {
    return z.union([scalarType, fieldOptions]).optional().describe('What each element of a list is.');
  },
  required: z.boolean().optional().describe('Rejects a row in which the field is absent or NULL.'),
  default: z.unknown().optional().describe('The value where the field is absent.'),
  format: text.optional().describe('A format as for TO_DATE, or epochSeconds, epochMillis, epochMicros or epochDays.'),
  from: text.optional().describe('Another name or a dotted path. With a leading "/", from the top of the body.'),
  sensitive: z.boolean().optional().describe('Masks the value in errors, traces and the console.'),
});

const field = z.union([scalarType, fieldOptions]);

const csv = z.strictObject({
  delimiter: text.optional().describe('What separates the cells.'),
  header: z
    .union([count, z.boolean()])
    .optional()
    .describe('The line of the header, or false where the columns are the fields in order.'),
  decimal: z.enum(['.', ',']).optional().describe('The decimal mark.'),
  thousands: z.string().max(1).optional().describe('The mark between groups of digits.'),
  totalRow: z.enum(['skip', 'data']).optional().describe('What to do with a last row such as "Total,,30".'),
});

export const sourceSchema = z.strictObject({
  fields: z.record(z.string(), field).optional().describe('The fields of a row: each a type, or a mapping of options.'),
  format: z.enum(['json', 'jsonl', 'csv', 'xml']).optional().describe('Default: json.'),
  decode: withRole('decoder', text)
    .optional()
    .describe('One of the "decoders" in extensions, which reads the bytes in place of "format".'),
  encoding: acceptedBy((label) => new TextDecoder(label), 'encoding', 'Write a name such as utf-8 or windows-1252.')
    .optional()
    .describe('Default: utf-8.'),
  root: text.optional().describe('The path to the payload within an envelope.'),
  rows: text.optional().describe('The path to the list that holds the rows.'),
  empty: z.enum(['ignore', 'unreadable']).optional().describe('What an empty or null body is. Default: unreadable.'),
  csv: csv.optional().describe('Settles what a CSV file leaves open.'),
  table: tableName.optional().describe('The table or view whose rows "rowgate run" reads.'),
  where: sqlText.optional().describe('An SQL condition that picks the rows of "table".'),
  query: sqlText.optional().describe('The query whose rows "rowgate run" reads.'),
  connection: withRole('connection', text)
    .optional()
    .describe('The Postgres connection of rowgate.yaml that has "table" or runs "query".'),
  afterRow: z
    .union([z.enum(['delete']), z.strictObject({ set: formulas.describe('Columns and their formulas.') })])
    .optional()
    .describe('What happens to each row of "table" that logged no error.'),
});

export type FieldOptions = z.output<typeof fieldOptions>;
export type FieldSpec = z.output<typeof field>;
export type SourceSpec = z.output<typeof sourceSchema>;
