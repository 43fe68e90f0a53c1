import { parse as parseLossless } from 'lossless-json';
import { cleanText } from '../clean-text.js';
import { isNumeric, numberText, parseNumber } from '../numbers/number.js';
import { isList, isObject, type Value, ValueError } from '../value.js';

/** A number with over 15 digits or a large exponent. Text that only looks like one costs time, and nothing else. */
const MAY_LOSE_DIGITS = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]{1,15}[eE][+-]?\d{3})/;

const MAX_DEPTH = 1000;

type Prepare = (text: string) => string;

/** Keeps every digit. Throws `SyntaxError`, or `ValueError` for a number beyond the limit. */
export function parseJson(text: string): Value {
  // It runs first in any case, so that one parser says what is valid and words the errors.
  const value = JSON.parse(text);
  if (!MAY_LOSE_DIGITS.test(text)) return value;

  try {
    return parseLossless(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue }) as Value;
  } catch (error) {
    throw error instanceof RangeError ? tooDeep() : error;
  }
}

/** Keeps every digit. Dates and timestamps become ISO 8601 texts, the latter in UTC. */
export function stringifyJson(value: Value): string {
  return stringifyWith(value, (text) => text);
}

/** For Rowgate's own records: what `jsonb` would refuse in a text is replaced. */
export function stringifyForJsonb(value: Value): string {
  return stringifyWith(value, (text) => cleanText(text, Number.POSITIVE_INFINITY));
}

/** Passes every text and key through `prepare`, perhaps twice. */
export function stringifyWith(value: Value, prepare: Prepare): string {
  return isPlain(value, prepare, 0) ? JSON.stringify(value) : writeExactly(value, prepare, 0);
}

/** Whether `JSON.stringify` gives what `writeExactly` would, which takes several times the time and memory. */
function isPlain(value: Value | undefined, prepare: Prepare, depth: number): boolean {
  if (typeof value === 'string') return prepare(value) === value;
  if (typeof value === 'number') return printsWithoutExponent(value);
  if (value === null || typeof value === 'boolean') return true;

  checkDepth(depth);
  if (isList(value)) return value.every((element) => isPlain(element, prepare, depth + 1));
  return (
    isObject(value) &&
    Object.keys(value).every((key) => prepare(key) === key && isPlain(value[key], prepare, depth + 1))
  );
}

function printsWithoutExponent(number: number): boolean {
  const size = Math.abs(number);
  return size === 0 || (size >= 1e-6 && size < 1e21);
}

function writeExactly(value: Value, prepare: Prepare, depth: number): string {
  if (typeof value === 'string') return JSON.stringify(prepare(value));
  if (isNumeric(value)) return numberText(value);
  if (value === null || typeof value === 'boolean') return String(value);

  checkDepth(depth);
  if (isList(value)) return `[${value.map((element) => writeExactly(element, prepare, depth + 1)).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);

  let members = '';
  for (const key of Object.keys(value)) {
    const member = value[key];
    if (member === undefined) continue;
    members += `${members && ','}${JSON.stringify(prepare(key))}:${writeExactly(member, prepare, depth + 1)}`;
  }
  return `{${members}}`;
}

/** For whatever walks a value by recursion. */
export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw tooDeep();
}

function tooDeep(): ValueError {
  return new ValueError(`A value is nested more than ${MAX_DEPTH} deep, or holds itself.`, '54001');
}
