import { decodeBody } from '../source/decode-body.js';
import { asUtf8 } from '../source/formats.js';
import { UnreadableSource } from '../source/source-row.js';
import { isNumeric, isWhole } from '../values/numbers/number.js';
import { isList, isObject, type Value } from '../values/value.js';
import { loadNames } from './load-draft.js';
import type { DraftedField, RouteRequest, RouteResult } from './protocol.js';

const MOST_ROWS = 100;
const DATE = /^\d{4}-\d\d-\d\d$/;
const TIMESTAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;

/** JSON's `"price": 20.00` is read as a whole number, but the next message may have cents. */
const KEY_OF_DECIMAL = /"([^"]*)"\s*:\s*-?\d+\./g;

/** Drafts a field for everything that the rows of a sample hold, as the type's own reader finds them. */
export async function sampleFields(
  dir: string,
  request: RouteRequest<'sampleFields'>,
): Promise<RouteResult<'sampleFields'>> {
  const { type } = await loadNames(dir, request);
  if (!type) return { fields: null };

  try {
    const { rows } = decodeBody(type.source, Buffer.from(request.body), asUtf8(request.contentType));
    const decimals = new Set([...request.body.matchAll(KEY_OF_DECIMAL)].map(([, key]) => key));
    const received = rows.slice(0, MOST_ROWS).map(({ data }) => data);
    return { fields: fieldsOf(received, decimals) };
  } catch (error) {
    // The trace of the same sample says what is wrong with it.
    if (error instanceof UnreadableSource) return { fields: {} };
    throw error;
  }
}

/** The keys whose numbers are written with a point. */
type Decimals = ReadonlySet<string | undefined>;

function fieldsOf(rows: readonly Value[], decimals: Decimals): Record<string, DraftedField> {
  const objects = rows.filter(isObject);
  // The readers of CSV and XML keep notes of their own under keys that start with "#".
  const keys = [...new Set(objects.flatMap(Object.keys))].filter((key) => !key.startsWith('#'));

  const valuesOf = (key: string) => objects.flatMap((each) => (Object.hasOwn(each, key) ? [each[key] ?? null] : []));
  return Object.fromEntries(keys.map((key) => [key, fieldFor(key, valuesOf(key), decimals)]));
}

/** The declaration that fits all of these values. Digits in a text stay a text, as a postcode must. */
function fieldFor(key: string, given: readonly Value[], decimals: Decimals): DraftedField {
  const values = given.filter((value) => value !== null && value !== '');
  const allMatch = (pattern: RegExp) => values.every((value) => typeof value === 'string' && pattern.test(value));

  if (values.length === 0) return 'text';
  if (values.some(isList)) return { list: fieldFor(key, values.flat(), decimals) };
  if (values.every(isObject)) return { fields: fieldsOf(values, decimals) };
  if (values.every(isNumeric)) return values.every(isWhole) && !decimals.has(key) ? 'integer' : 'decimal';
  if (values.every((value) => typeof value === 'boolean')) return 'boolean';
  if (allMatch(DATE)) return 'date';
  return allMatch(TIMESTAMP) ? 'timestamp' : 'text';
}
