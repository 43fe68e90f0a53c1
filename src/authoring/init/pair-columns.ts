import type { ColumnFacts } from '../../admin/types/describe-table.js';
import type { ScalarType } from '../../values/convert.js';
import { normalName } from '../../values/json/loose-keys.js';
import { isNumeric } from '../../values/numbers/number.js';
import { isList, isObject, type Value } from '../../values/value.js';

/** A column, and the value of the sample that seems meant for it. */
export interface Pair {
  readonly column: ColumnFacts;
  readonly path: readonly string[];
  readonly field: string;
  readonly type: ScalarType;
  readonly format: string | undefined;
}

interface Found {
  readonly path: readonly string[];
  readonly value: Value;
}

/** What a formula would not read as a field. */
const RESERVED = /^(and|or|not|true|false|null|sysdate|s\d+)$/i;

/** Pairs by name: the whole path first (`customer.email` for `customer_email`), else the one path that ends so. */
export function pairColumns(columns: readonly ColumnFacts[], rows: readonly Value[]) {
  const found = new Map<string, Found>();
  for (const each of rows.flatMap((row) => valuesIn(row, []))) {
    if ((found.get(each.path.join('.'))?.value ?? null) === null) found.set(each.path.join('.'), each);
  }

  const pairs: Pair[] = [];
  for (const column of columns.filter(({ generated }) => !generated)) {
    const type = fieldTypeOf(column);
    const fitting = [...found.values()].filter(({ value }) => type === 'json' || !isObject(value));
    const named = (text = '') => plain(text) === plain(column.name);

    const byEnd = fitting.filter(({ path }) => named(path.at(-1)));
    // The id of something nested is seldom the row's own, where the table can make that itself.
    const guess = byEnd.length === 1 && !column.hasDefault ? byEnd[0] : undefined;
    const match = fitting.find(({ path }) => named(path.join(''))) ?? guess;
    if (!match) continue;

    const field = fieldNameOf(match.path, pairs);
    pairs.push({ column, path: match.path, field, type, format: epochFormatOf(type, match.value) });
  }

  const isUsed = ({ path }: Found) => pairs.some((pair) => pair.path.every((key, at) => key === path[at]));
  const unused = [...found.values()].filter((each) => !isObject(each.value) && !isUsed(each));
  return { pairs, unused: unused.map(({ path }) => path.join('.')) };
}

/** The path to the first list whose elements have fields for the columns. */
export function pathOfRows(columns: readonly ColumnFacts[], document: Value): string | undefined {
  const fits = ({ value }: Found) => isList(value) && pairColumns(columns, value).pairs.length > 0;
  return valuesIn(document, []).find(fits)?.path.join('.');
}

function valuesIn(value: Value, path: readonly string[]): Found[] {
  // The readers of CSV and XML keep notes of their own under keys that start with "#".
  if (path.at(-1)?.startsWith('#')) return [];

  const inner = isObject(value) ? Object.entries(value).flatMap(([key, each]) => valuesIn(each, [...path, key])) : [];
  return path.length === 0 ? inner : [{ path, value }, ...inner];
}

function plain(name: string): string {
  return normalName(name.replace(/[-@.]/g, ''));
}

function fieldTypeOf({ type: { name, category, isArray } }: ColumnFacts): ScalarType {
  if (isArray || name.startsWith('json')) return 'json';
  if (name === 'date') return 'date';
  if (name.startsWith('timestamp')) return 'timestamp';
  if (category === 'N') return name.startsWith('int') ? 'integer' : 'decimal';
  return category === 'B' ? 'boolean' : 'text';
}

function fieldNameOf(path: readonly string[], earlier: readonly Pair[]): string {
  const words = path.flatMap((key) => key.match(/\w+/g) ?? []);
  let name = words.map((word, at) => (at === 0 ? word : word.charAt(0).toUpperCase() + word.slice(1))).join('');

  if (!/^[A-Za-z]/.test(name)) name = `field${name}`;
  while (RESERVED.test(name) || earlier.some(({ field }) => normalName(field) === normalName(name))) name += 'Value';
  return name;
}

/** Tells the unit by the size, which holds for times between 1973 and the year 5000. */
function epochFormatOf(type: ScalarType, value: Value): string | undefined {
  if (type !== 'timestamp' || !isNumeric(value)) return undefined;
  return Number(value) < 1e11 ? 'epochSeconds' : Number(value) < 1e14 ? 'epochMillis' : 'epochMicros';
}
