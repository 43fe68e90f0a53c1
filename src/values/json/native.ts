import { Exact, isDecimal, narrow } from '../numbers/number.js';
import { CalendarDate } from '../time/calendar-date.js';
import { Timestamp } from '../time/timestamp.js';
import { type Value, ValueError } from '../value.js';
import { checkDepth } from './json.js';

/** Copies what a user's code returned. Throws `ValueError` for what has no counterpart, such as NaN or a promise. */
export function fromNative(native: unknown): Value {
  return copy(native, 0);
}

function copy(native: unknown, depth: number): Value {
  switch (typeof native) {
    case 'undefined':
      return null;
    case 'string':
    case 'boolean':
      return native;
    case 'number':
      if (!Number.isFinite(native)) throw notAValue(String(native));
      return native;
    case 'bigint':
      return narrow(new Exact(native.toString()));
    case 'object':
      return native === null ? null : copyObject(native, depth);
    default:
      throw notAValue(`A ${typeof native}`);
  }
}

function copyObject(native: object, depth: number): Value {
  if (native instanceof CalendarDate || native instanceof Timestamp) return native;
  if (isDecimal(native)) return narrow(new Exact(native));
  if (native instanceof Uint8Array) return `\\x${Buffer.from(native).toString('hex')}`;
  if (native instanceof Date) {
    if (Number.isNaN(native.getTime())) throw notAValue('An invalid Date');
    return Timestamp.fromEpochMs(native.getTime());
  }

  checkDepth(depth);
  if (Array.isArray(native) || native instanceof Set) return Array.from(native, (part) => copy(part, depth + 1));
  if ('then' in native && typeof native.then === 'function') throw notAValue('A promise');
  if ('toJSON' in native && typeof native.toJSON === 'function') return copy(native.toJSON(), depth + 1);

  const isMap = native instanceof Map;
  if (!isMap && Object.prototype.toString.call(native) !== '[object Object]') {
    throw notAValue(`An instance of ${native.constructor.name}`);
  }

  const entries = (isMap ? [...native] : Object.entries(native)).filter(([, member]) => member !== undefined);
  return Object.fromEntries(entries.map(([key, member]) => [key, copy(member, depth + 1)]));
}

function notAValue(what: string): ValueError {
  return new ValueError(`${what} cannot be used as a value.`);
}
