import { equals } from '../../values/compare.js';
import { stringifyJson } from '../../values/json/json.js';
import { unknownName } from '../../values/nearest.js';
import { isNumeric } from '../../values/numbers/number.js';
import { isTime } from '../../values/time/convert-time.js';
import { isList, isObject, unlessValueError, type Value, type ValueObject } from '../../values/value.js';

const MOST_SHOWN = 20;

/** A line for each way in which the rows are not the expected ones. Only the columns that are expected count. */
export function compareRows(
  expected: readonly ValueObject[],
  actual: readonly ValueObject[],
  { ordered, timezone }: { readonly ordered: boolean; readonly timezone: string },
): string[] {
  const named = [...new Set(expected.flatMap(Object.keys))];
  const unknown = actual[0] ? named.filter((column) => !Object.hasOwn(actual[0] as ValueObject, column)) : [];
  if (unknown.length > 0) return unknown.map((column) => unknownName('column', column, Object.keys(actual[0] ?? {})));

  const differing = (wanted: ValueObject, found: ValueObject): string[] =>
    Object.keys(wanted).filter((column) => !fits(wanted[column] ?? null, found[column] ?? null, timezone));

  const partners = ordered
    ? expected.map((_, index) => actual[index])
    : pairOff(expected, actual, (wanted, found) => differing(wanted, found).length);

  const lines = expected.flatMap((wanted, index) => {
    const found = partners[index];
    if (!found) return `- missing     ${showRow(wanted)}`;

    const columns = differing(wanted, found);
    if (columns.length === 0) return [];

    const others = Object.keys(wanted).filter((column) => !columns.includes(column));
    return [
      `~ row ${index + 1}${others.length > 0 ? `  ${showRow(found, others)}` : ''}`,
      ...columns.map((column) => `    ${column}: expected ${show(wanted[column])}, found ${show(found[column])}`),
    ];
  });

  const paired = new Set(partners);
  const extra = actual.filter((row) => !paired.has(row));
  for (const row of extra.slice(0, MOST_SHOWN)) lines.push(`+ unexpected  ${showRow(row, presentIn(row, named))}`);
  if (extra.length > MOST_SHOWN) lines.push(`+ and ${extra.length - MOST_SHOWN} more`);
  return lines;
}

/** A time or a number may be written as a text. A text must be written as one: "007" is not 7. */
function fits(wanted: Value, found: Value, timezone: string): boolean {
  const [only, ...others] = isObject(wanted) ? Object.keys(wanted) : [];
  const isData = others.length > 0 || only === undefined || (isObject(found) && Object.hasOwn(found, only));
  if (isObject(wanted) && !isData) {
    if (typeof wanted.isNull === 'boolean') return wanted.isNull === (found === null);
    if (typeof wanted.contains === 'string') return typeof found === 'string' && found.includes(wanted.contains);
  }
  if (isList(wanted) && isList(found)) {
    return wanted.length === found.length && wanted.every((part, at) => fits(part, found[at] ?? null, timezone));
  }
  if (isObject(wanted) && isObject(found)) {
    const keys = Object.keys(wanted);
    const sameKeys = keys.length === Object.keys(found).length && keys.every((key) => Object.hasOwn(found, key));
    return sameKeys && keys.every((key) => fits(wanted[key] ?? null, found[key] ?? null, timezone));
  }

  const comparable = isNumeric(wanted)
    ? isNumeric(found)
    : typeof wanted === 'string' && (isTime(found) || isNumeric(found));
  return comparable ? unlessValueError(() => equals(wanted, found, timezone)) === true : wanted === found;
}

/** What tells a row that nobody expected: the named columns, or else all that have a value. */
function presentIn(row: ValueObject, named: readonly string[]): readonly string[] {
  return named.length > 0 ? named : Object.keys(row).filter((column) => row[column] !== null);
}

function showRow(row: ValueObject, columns: readonly string[] = Object.keys(row)): string {
  return `{ ${columns.map((column) => `${column}: ${show(row[column])}`).join(', ')} }`;
}

function show(value: Value = null): string {
  return stringifyJson(value);
}

/**
 * Gives each expected row a partner among the actual ones: as many as can be one that fits it, and the others the
 * nearest that is left. Taking the first that fits would not do, because rows may name different columns.
 *
 * @param distance the number of columns that differ
 */
function pairOff<Row extends object>(
  expected: readonly Row[],
  actual: readonly Row[],
  distance: (wanted: Row, found: Row) => number,
): (Row | undefined)[] {
  const partners: (Row | undefined)[] = expected.map(() => undefined);
  const owners = new Map<Row, number>();

  function pair(index: number, row: Row): true {
    partners[index] = row;
    owners.set(row, index);
    return true;
  }

  function claim(index: number, tried: Set<Row>): boolean {
    const fits = (row: Row) => distance(expected[index] as Row, row) === 0;
    const free = actual.find((row) => !owners.has(row) && fits(row));
    if (free) return pair(index, free);

    for (const [row, owner] of owners) {
      if (tried.has(row) || !fits(row)) continue;
      if (claim(owner, tried.add(row))) return pair(index, row);
    }
    return false;
  }

  for (const index of [...expected.keys()].filter((each) => !claim(each, new Set()))) {
    const wanted = expected[index] as Row;
    const [nearest] = actual
      .filter((row) => !owners.has(row))
      .sort((a, b) => distance(wanted, a) - distance(wanted, b));
    if (nearest) pair(index, nearest);
  }
  return partners;
}
