import type { Scope } from '../formula/formula.js';
import type { Connection, TextRow } from '../postgres/connection.js';
import { quoteName } from '../postgres/quote.js';
import { setKey } from '../source/paths.js';
import { codecFor } from '../target/codecs/column-codec.js';
import type { Column, Table } from '../target/table.js';
import { parseJson } from '../values/json/json.js';
import { MAX_DIGITS, parseNumber } from '../values/numbers/number.js';
import type { Value } from '../values/value.js';
import { unlessValueError } from '../values/value.js';

const PAGE_ROWS = 2000;
/** JSON writes these as texts that a formula would take for something else. */
const SPELLED_TYPES = ['date', 'timestamp', 'timestamptz', 'bpchar'];

/** Reads a query page by page, within a transaction. */
export async function* pagesOf(connection: Connection, query: string): AsyncIterable<readonly TextRow[]> {
  await connection.query(`declare pages no scroll cursor for ${query}`);

  for (;;) {
    const { rows } = await connection.execute({ name: '', text: `fetch ${PAGE_ROWS} from pages` });
    if (rows.length > 0) yield rows;
    if (rows.length < PAGE_ROWS) break;
  }
  await connection.query('close pages');
}

/** The JSON of a row `t`. Money is a number in it, where Postgres would write a text in the server's locale. */
export function rowJson({ columns }: Table): string {
  const isMoney = ({ type }: Column): boolean => type.name === 'money' && !type.isArray;
  if (!columns.some(isMoney)) return 'to_json(t.*)';

  const selected = columns.map((column) => `t.${quoteName(column.name)}${isMoney(column) ? '::numeric' : ''}`);
  return `(select to_json(plain.*) from (select ${selected.join(', ')}) plain)`;
}

/** Gives what formulas see of a table's row, from its JSON. They can name nothing but its columns. */
export function scopeReader(table: Table, timezone: string): (json: string) => Scope {
  const spelled = table.columns
    .filter(({ type }) => !type.isArray && SPELLED_TYPES.includes(type.name))
    .map(({ name, type }) => ({ name, read: codecFor(type, timezone).read }));

  return (json) => {
    const fields = parseJson(withLongNumbersAsText(json)) as Record<string, Value>;

    for (const { name, read } of spelled) {
      const text = fields[name];
      // One that cannot be read stays text, and fails only a formula that takes it for a time.
      if (typeof text === 'string') unlessValueError(() => setKey(fields, name, read(text)));
    }
    return { fields } as Scope;
  };
}

/** The primary key of a row `t`, as the text of a JSON object. NULL if the table has none. */
export function keyExpression(columns: readonly string[]): string {
  if (columns.length === 0) return 'null::text';

  const selected = columns.map((column) => `t.${quoteName(column)}::text as ${quoteName(column)}`);
  return `(select to_json(primary_key.*)::text from (select ${selected.join(', ')}) primary_key)`;
}

const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MAY_BE_TOO_LONG = new RegExp(`(?<!\\d)\\d{${MAX_DIGITS + 1}}|\\d[eE][+-]?\\d`);

/** Postgres holds longer numbers than a formula can. As a text, one fails only a formula that computes with it. */
export function withLongNumbersAsText(json: string): string {
  if (!MAY_BE_TOO_LONG.test(json)) return json;
  return json.replace(TEXT_OR_NUMBER, (token) => (isTooLong(token) ? `"${token}"` : token));
}

function isTooLong(token: string): boolean {
  return unlessValueError(() => parseNumber(token) ?? token) === undefined;
}
