import { extname } from 'node:path';
import type { ColumnFacts, TableFacts } from '../../admin/types/describe-table.js';
import type { Settings } from '../../definition/config.js';
import { parseType } from '../../definition/parse-type.js';
import { UsageError } from '../../errors/usage-error.js';
import { contentTypeOf } from '../../origins/messages/incoming.js';
import { quoteName, quoteTable } from '../../postgres/quote.js';
import { decodeBody } from '../../source/decode-body.js';
import { formatOfPath } from '../../source/formats.js';
import { type SourceRow, UnreadableSource } from '../../source/source-row.js';
import { stringifyJson } from '../../values/json/json.js';
import { normalName } from '../../values/json/loose-keys.js';
import { type Pair, pairColumns, pathOfRows } from './pair-columns.js';
import type { ProjectFile } from './project-files.js';

const ROWS_LOOKED_AT = 100;

export interface DraftRequest {
  readonly type: string;
  readonly table: TableFacts;
  readonly samplePath: string;
  readonly sample: Buffer;
  readonly settings: Settings | undefined;
}

export function typeNameFor(table: TableFacts, given: string | undefined): string {
  if (given === undefined) return `${table.name.replace(/\W+/g, '_')}.saved`;
  if (/^\w[\w.-]*$/.test(given)) return given;
  throw new UsageError("The type's name also names files, so it takes letters, digits, dots, dashes and underscores.");
}

/** A type that writes the sample to the table, a test of it, and what its reader must still decide. */
export function draftType(request: DraftRequest): { files: ProjectFile[]; notes: string[] } {
  const { type, table, samplePath, sample } = request;
  const guessed = table.columns.map(({ name }) => `${yamlText(name)}: text`);
  const received = readSample(request, typeText(request, guessed, ['seek: sample'])).slice(0, ROWS_LOOKED_AT);

  const { pairs, unused } = pairColumns(
    table.columns,
    received.map(({ data }) => data),
  );
  if (pairs.length === 0) {
    const names = `It has: ${unused.slice(0, 20).join(', ') || 'no fields'}.`;
    throw new UsageError(
      `No field of ${samplePath} is named like a column of ${table.name}. ${names}${rowsAdvice(table, received)}`,
    );
  }

  const keys = table.keys.map((key) => key.map((name) => pairs.find(({ column }) => column.name === name)));
  const key = (keys.find((candidate) => candidate.every(Boolean)) ?? []) as Pair[];
  const text = typeText(
    request,
    pairs.map((pair) => fieldText(pair, key)),
    stepLines(table, pairs, key),
  );
  const rows = readSample(request, text).map((row) => ({ ...row, error: row.error ?? row.doubt }));

  const unset = table.columns.filter((column) => needsValue(column) && !pairs.some((pair) => pair.column === column));
  const notes = [
    ...unset.map(({ name }) => `The column ${name} needs a value, and no field has its name. Add it under "set".`),
    ...(unused.length > 0 ? [`No column was found for: ${unused.join(', ')}.`] : []),
    ...rows
      .flatMap(({ error, number }) => (error ? `Row ${number} of the sample does not fit yet: ${error}` : []))
      .slice(0, 3),
  ];

  const sampleName = `${type}${extname(samplePath) || '.json'}`;
  const files: ProjectFile[] = [
    { path: `types/${type}.yaml`, content: text, kind: 'type' },
    { path: `samples/${sampleName}`, content: sample },
    {
      path: `tests/${type}.yaml`,
      content: testText(type, sampleName, expectedLines(table, pairs, key, rows)),
      kind: 'test',
    },
  ];
  return { files, notes };
}

function needsValue({ notNull, hasDefault, filledByTrigger }: ColumnFacts): boolean {
  return notNull && !hasDefault && !filledByTrigger;
}

/** For a sample whose rows are a list within a wrapper. */
function rowsAdvice(table: TableFacts, [first]: readonly SourceRow[]): string {
  const path = first && pathOfRows(table.columns, first.data);
  return path ? ` If each "${path}" is a row, draft from a sample of just one, then add source.rows: ${path}` : '';
}

function readSample({ sample, samplePath, settings }: DraftRequest, definition: string): readonly SourceRow[] {
  try {
    return decodeBody(parseType(definition, { settings }).source, sample, contentTypeOf(samplePath)).rows;
  } catch (error) {
    throw error instanceof UnreadableSource ? new UsageError(`${samplePath}: ${error.message}`) : error;
  }
}

function typeText({ type, samplePath }: DraftRequest, fields: readonly string[], step: readonly string[]): string {
  const format = formatOfPath(samplePath) ?? 'json';

  return linesOf([
    `type: ${yamlText(type)}`,
    '',
    'source:',
    ...(format === 'json' ? [] : [`  format: ${format}`]),
    '  fields:',
    ...fields.map((field) => `    ${field}`),
    '',
    'steps:',
    '  - name: save',
    ...step.map((line) => `    ${line}`),
  ]);
}

function fieldText(pair: Pair, key: readonly Pair[]): string {
  const { column, path, field, type, format } = pair;
  const options = [
    ...(key.includes(pair) || needsValue(column) ? ['required: true'] : []),
    ...(normalName(path.join('.')) === normalName(field) ? [] : [`from: ${yamlText(path.join('.'))}`]),
    ...(format ? [`format: ${format}`] : []),
  ];
  return options.length > 0 ? `${field}: { type: ${type}, ${options.join(', ')} }` : `${field}: ${type}`;
}

function stepLines(table: TableFacts, pairs: readonly Pair[], key: readonly Pair[]): string[] {
  const others = pairs.filter((pair) => !key.includes(pair));
  const formulaOf = ({ column, field }: Pair) => (column.hasDefault ? `IF(ISNULL(${field}), KEEP(), ${field})` : field);

  return [
    `${key.length > 0 ? 'upsert' : 'insert'}: ${yamlText(nameOf(table))}`,
    ...(key.length > 0 ? ['match:', ...key.map(({ column, field }) => `  ${yamlText(column.name)}: ${field}`)] : []),
    ...(others.length > 0
      ? ['set:', ...others.map((pair) => `  ${yamlText(pair.column.name)}: ${formulaOf(pair)}`)]
      : []),
  ];
}

const MOST_EXPECTED_ROWS = 10;

function testText(type: string, sampleName: string, expected: readonly string[]): string {
  return linesOf([
    'tests:',
    '  - name: the sample is stored',
    '    when:',
    `      - send: ${yamlText(type)}`,
    `        file: ../samples/${sampleName}`,
    '    expect:',
    ...expected.map((line) => `      ${line}`),
  ]);
}

/** What the sample's rows leave in the table. Of rows with one key, the last stays. */
export function expectedLines(
  table: TableFacts,
  pairs: readonly Pair[],
  key: readonly Pair[],
  rows: readonly SourceRow[],
): string[] {
  const keyOf = ({ fields, number }: SourceRow) =>
    key.length > 0 ? stringifyJson(key.map(({ field }) => fields[field] ?? null)) : number;
  const stored = [...new Map(rows.map((row) => [keyOf(row), row])).values()];

  if (stored.length > MOST_EXPECTED_ROWS) {
    const sql = `select count(*) from ${table.schema === 'public' ? quoteName(table.name) : quoteTable(table)}`;
    return ['queries:', `  - sql: ${JSON.stringify(sql)}`, `    rows: [{ count: ${stored.length} }]`];
  }

  const rowLines = stored.flatMap(({ fields }) => {
    const cells = pairs.flatMap(({ column, field }) =>
      (fields[field] ?? null) === null ? [] : `${yamlText(column.name)}: ${stringifyJson(fields[field] ?? null)}`,
    );
    return cells.length > 0 ? cells.map((cell, at) => `    ${at === 0 ? '-' : ' '} ${cell}`) : '    - {}';
  });
  return ['rows:', `  ${yamlText(nameOf(table))}:`, ...rowLines];
}

export function nameOf({ schema, name }: TableFacts): string {
  return schema === 'public' ? name : `${schema}.${name}`;
}

function yamlText(text: string): string {
  return /^[A-Za-z_][\w.-]*$/.test(text) && !/^(true|false|null)$/i.test(text) ? text : JSON.stringify(text);
}

function linesOf(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}
