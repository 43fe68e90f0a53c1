import { stringifyJson } from './json/json.js';
import { isNumeric, numberText } from './numbers/number.js';
import { CalendarDate } from './time/calendar-date.js';
import { Timestamp } from './time/timestamp.js';
import { isList, isObject, type Value } from './value.js';

const LONGEST_SHOWN = 100;

/** NULL is empty; a list or an object is JSON. */
export function toText(value: Value, timezone = 'UTC'): string {
  if (typeof value === 'string') return value;
  if (value === null) return '';
  if (isNumeric(value)) return numberText(value);
  if (value instanceof Timestamp) return value.toString(timezone);
  return value instanceof CalendarDate ? value.toString() : stringifyJson(value);
}

/** For one part of a URL. Half of a surrogate pair, which has no encoding, becomes U+FFFD. */
export function percentEncode(text: string): string {
  return encodeURIComponent(text.replace(/\p{Surrogate}/gu, '\ufffd'));
}

/** For the start of an error. It shows a value whole or not at all, since a part of a sensitive one escapes its mask. */
export function describe(value: Value): string {
  if (value === null) return 'NULL';
  if (isList(value)) return 'A list';
  if (isObject(value)) return 'An object';

  const text = toText(value);
  if (text.length > LONGEST_SHOWN) return `A value of ${text.length} characters`;
  return typeof value === 'string' ? `"${text}"` : text;
}
