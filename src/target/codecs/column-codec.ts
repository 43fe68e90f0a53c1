import { CalendarDate } from '../../values/time/calendar-date.js';
import { Timestamp } from '../../values/time/timestamp.js';
import type { Value } from '../../values/value.js';
import type { ColumnType } from '../table.js';
import { arrayCodec } from './array-codec.js';
import { type ScalarCodec, scalarCodec, writeDate, writeText, writeTimestamp } from './scalar-codecs.js';

/** Between values and the text that Postgres takes and prints, with DateStyle ISO. */
export interface ColumnCodec {
  /** Throws `ValueError` for a value that would have to be cut or altered. Lengths and scales are left to Postgres. */
  write(value: Value): string | null;
  read(text: string): Value;
}

export function codecFor(type: ColumnType, timezone: string): ColumnCodec {
  const scalar = scalarCodec(type, timezone);
  const { write, read }: ScalarCodec = type.isArray ? arrayCodec(scalar, type.name) : scalar;
  return { write: (value) => (value === null ? null : write(value)), read };
}

/** For a parameter that a statement uses as an array, of whatever type. */
export function writeUntypedArray(value: Value, timezone: string): string | null {
  const element = { write: (part: Value) => writeUntyped(part, timezone) as string, read: String };
  return value === null ? null : arrayCodec(element, 'unknown').write(value);
}

/** For a parameter whose type Postgres infers. A list or an object is JSON. */
export function writeUntyped(value: Value, timezone: string): string | null {
  if (value === null) return null;
  if (value instanceof CalendarDate) return writeDate(value);
  // With the zone's own offset, it is right both as a timestamptz and, the offset ignored, as a timestamp.
  if (value instanceof Timestamp) return writeTimestamp(value, timezone, true);
  return writeText(value, timezone);
}
