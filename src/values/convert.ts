import { isNumeric, isWhole, type Numeric, parseNumber } from './numbers/number.js';
import { describe, toText } from './text.js';
import { toDate, toTimestamp } from './time/convert-time.js';
import { isList, isObject, type Value, ValueError } from './value.js';

export type ScalarType = 'text' | 'integer' | 'decimal' | 'boolean' | 'date' | 'timestamp' | 'json';

export interface ConvertOptions {
  readonly timezone: string;
  /** For a date or a timestamp: as for `TO_DATE`, or `epochSeconds`, `epochMillis`, `epochMicros`, `epochDays`. */
  readonly format?: string | undefined;
}

const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', 'off', '0'].map((word) => [word, false] as const),
]);

/** The same value as the given type, or a `ValueError`: nothing is cut to fit. NULL is of every type. */
export function convert(value: Value, type: ScalarType, options: ConvertOptions): Value {
  if (value === null) return null;

  switch (type) {
    case 'text':
      if (typeof value === 'string') return value;
      if (isList(value) || isObject(value)) throw notA('text', value);
      return toText(value, options.timezone);
    case 'integer':
      return toInteger(value);
    case 'decimal':
      return toNumber(value);
    case 'boolean':
      return toBoolean(value);
    case 'date':
      return toDate(value, options.timezone, options.format);
    case 'timestamp':
      return toTimestamp(value, options.timezone, options.format);
    case 'json':
      return value;
  }
}

export function toNumber(value: Value): Numeric {
  const number = numberIn(value);
  if (number === undefined) throw notA('a number', value);
  return number;
}

export function toInteger(value: Value): Numeric {
  const number = numberIn(value);
  if (number === undefined || !isWhole(number)) throw notA('an integer', value);
  return number;
}

export function toBoolean(value: Value): boolean {
  if (typeof value === 'boolean') return value;

  const isWord = typeof value === 'string' || typeof value === 'number';
  const boolean = isWord ? BOOLEANS.get(String(value).trim().toLowerCase()) : undefined;
  if (boolean === undefined) throw notA('true or false', value);
  return boolean;
}

function numberIn(value: Value): Numeric | undefined {
  if (isNumeric(value)) return value;
  return typeof value === 'string' ? parseNumber(value.trim()) : undefined;
}

function notA(kind: string, value: Value): ValueError {
  return new ValueError(`${describe(value)} is not ${kind}.`, '22P02');
}
