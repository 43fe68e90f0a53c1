import { isUtf8 } from 'node:buffer';
import { fromNative } from '../values/json/native.js';
import { Exact, isNumeric, isWhole, narrow, numberText } from '../values/numbers/number.js';
import { Timestamp } from '../values/time/timestamp.js';
import { isList, isObject, unlessValueError, type Value, ValueError, type ValueObject } from '../values/value.js';
import type { ReceivedMessage } from './transport.js';

// A header's value is called a field here, as in AMQP. Where JSON has no such value, a field is `{ "!": TYPE, value }`,
// which is amqplib's notation. So fields pass unchanged through a copy, a BullMQ job's options and a jsonb column.

/** How deep a header may be nested. */
export const DEEPEST_FIELD = 200;

/** In the year 5138. */
const LATEST_MS = 1e14;

/** AMQP counts seconds, but many producers send `Date.now()`. */
export function millisecondsOf(timestamp: number): number {
  return Math.round(timestamp * 1000 < LATEST_MS ? timestamp * 1000 : timestamp);
}

/** What a formula reads. Bytes are text if they are UTF-8, else hex. Throws `ValueError`, as for NaN. */
export function valueOfField(field: unknown, depth = 0): Value {
  if (typeof field !== 'object' || field === null) return fromNative(field);
  if (Buffer.isBuffer(field) && depth === 0 && isUtf8(field)) return field.toString();

  if (depth > DEEPEST_FIELD) throw new ValueError(`A header is nested more than ${DEEPEST_FIELD} deep.`);
  if (Array.isArray(field)) return field.map((element) => valueOfField(element, depth + 1));

  const table = field as ValueObject;
  if (!isObject(table)) return fromNative(field);
  return typedValue(table, depth) ?? mapValues(table, (member) => valueOfField(member, depth + 1));
}

/** A header that is no value at all, such as NaN, is NULL. */
export function headersOf({ headers }: ReceivedMessage): ValueObject {
  const valueOrNull = (field: unknown) => unlessValueError(() => valueOfField(field)) ?? null;
  return Object.fromEntries(Object.entries(headers).map(([name, field]) => [name, valueOrNull(field)]));
}

/** Undefined for an object that is not in the notation. */
function typedValue({ '!': type, value }: ValueObject, depth: number): Value | undefined {
  if (type === 'table' && isObject(value)) return mapValues(value, (member) => valueOfField(member, depth + 1));
  if (type === 'double' && typeof value === 'number') return fromNative(value);
  if (type === 'float' && typeof value === 'number') return fromNative(shortestFloat(value));

  if (type === 'decimal' && isObject(value) && Number.isInteger(value.digits) && Number.isInteger(value.places)) {
    // amqplib reads the digits as unsigned, but the clients that have decimals write them signed.
    return narrow(new Exact(`${Number(value.digits) | 0}e${-Number(value.places)}`));
  }

  const isNumber = typeof value === 'number' || (typeof value === 'string' && /^-?\d{1,20}$/.test(value));
  if (!isNumber || (type !== 'long' && type !== 'timestamp')) return undefined;

  const ms = millisecondsOf(Number(value));
  return type === 'timestamp' && Math.abs(ms) < LATEST_MS ? Timestamp.fromEpochMs(ms) : narrow(new Exact(value));
}

/** The 32-bit number that a producer wrote as 0.1 is 0.10000000149011612 in 64 bits. */
function shortestFloat(float: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const rounded = Number(float.toPrecision(digits));
    if (Math.fround(rounded) === float) return rounded;
  }
  return float;
}

/** The reverse of `valueOfField`, for each header. A number that no field can hold becomes its digits as text. */
export function fieldsOf(headers: ValueObject): ValueObject {
  return mapValues(headers, fieldOf);
}

function fieldOf(value: Value): Value {
  if (value instanceof Timestamp) return { '!': 'timestamp', value: value.epochMs / 1000 };
  if (isList(value)) return value.map(fieldOf);
  if (isObject(value)) return Object.hasOwn(value, '!') ? { '!': 'table', value: fieldsOf(value) } : fieldsOf(value);
  if (!isNumeric(value) || Number.isSafeInteger(value)) return value;

  const digits = numberText(value);
  if (isWhole(value) && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits)) return { '!': 'long', value: digits };
  return typeof value === 'number' ? value : digits;
}

function mapValues(object: ValueObject, map: (member: Value) => Value): ValueObject {
  const members = Object.entries(object).filter(([, member]) => member !== undefined);
  return Object.fromEntries(members.map(([name, member]) => [name, map(member)]));
}
