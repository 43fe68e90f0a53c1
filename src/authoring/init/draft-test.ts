import type { TableFacts } from '../../admin/types/describe-table.js';
import { quoteName, quoteTable } from '../../postgres/quote.js';
import type { SourceRow } from '../../source/source-row.js';
import { stringifyJson } from '../../values/json/json.js';
import type { Pair } from './pair-columns.js';

const MOST_EXPECTED_ROWS = 10;

export function testText(type: string, sampleName: string, expected: readonly string[]): string {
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

export function yamlText(text: string): string {
  return /^[A-Za-z_][\w.-]*$/.test(text) && !/^(true|false|null)$/i.test(text) ? text : JSON.stringify(text);
}

export function linesOf(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}
