import { isMapping } from '../../../definition/document/place.js';
import { asMapping } from '../paths.js';

const MOST_ROWS = 100;
const DATE = /^\d{4}-\d\d-\d\d$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;

/** The first rows of a JSON sample, to offer fields from. A sample in another format offers none. */
export function rowsIn(body: string, { root, rows }: Readonly<Record<string, unknown>>): unknown[] {
  const path = [root, rows].flatMap((part) => (typeof part === 'string' ? part.split('.') : []));

  try {
    return path.reduce((values, key) => memberOf(values, key).flat(), [JSON.parse(body)].flat()).slice(0, MOST_ROWS);
  } catch {
    return [];
  }
}

/** The values that these objects have under a key. */
export function memberOf(objects: readonly unknown[], key: string): unknown[] {
  return objects.map(asMapping).flatMap((each) => (Object.hasOwn(each, key) && each[key] !== null ? [each[key]] : []));
}

/** The declaration that fits all of these values. */
export function fieldFor(values: readonly unknown[]): unknown {
  const all = (fits: (value: unknown) => boolean) => values.length > 0 && values.every(fits);

  if (all(Array.isArray)) return { list: fieldFor(values.flat()) };
  if (all(isMapping)) {
    const keys = new Set(values.flatMap((each) => Object.keys(asMapping(each))));
    return { fields: Object.fromEntries([...keys].map((key) => [key, fieldFor(memberOf(values, key))])) };
  }
  if (all((value) => typeof value === 'number')) return all(Number.isInteger) ? 'integer' : 'decimal';
  if (all((value) => typeof value === 'boolean')) return 'boolean';
  if (all((value) => DATE.test(String(value)))) return 'date';
  return all((value) => TIMESTAMP.test(String(value))) ? 'timestamp' : 'text';
}
