import { multiply, round } from '../numbers/arithmetic.js';
import { isNumeric, type Numeric, numberText, parseNumber } from '../numbers/number.js';
import { describe, toText } from '../text.js';
import { type Value, ValueError } from '../value.js';
import { CalendarDate, SECONDS_PER_DAY } from './calendar-date.js';
import { timeReader } from './time-format.js';
import { type ParsedTime, parseTime } from './time-text.js';
import { MICROS_PER_SECOND, Timestamp, type WallClock } from './timestamp.js';

export type Time = CalendarDate | Timestamp;

/** Postgres's range of timestamps, from 4714 BC to 294276 AD. */
const FIRST_DAY = -2_440_588;
const LAST_DAY = 106_762_939;

const EPOCH_FORMATS = new Map([
  ['epochSeconds', MICROS_PER_SECOND],
  ['epochMillis', 1000],
  ['epochMicros', 1],
  ['epochDays', SECONDS_PER_DAY * MICROS_PER_SECOND],
]);

export function isTime(value: Value): value is Time {
  return value instanceof CalendarDate || value instanceof Timestamp;
}

/** Throws `ValueError` for a field's `format` that can read nothing. */
export function checkFormat(format: string): void {
  if (EPOCH_FORMATS.has(format)) return;

  if (/^(epoch|unix)/i.test(format)) {
    throw new ValueError(`${describe(format)} is not a format. Use ${[...EPOCH_FORMATS.keys()].join(', ')}.`, '22007');
  }
  timeReader(format);
}

/** A date or a timestamp, whichever was written. */
export function toTime(value: Value, timezone: string, format?: string): Time {
  if (isTime(value)) return value;

  const clock = read(value, 'date or a timestamp', format);
  return clock.hasTime ? Timestamp.fromWallClock(clock, timezone) : clock.date;
}

export function toTimestamp(value: Value, timezone: string, format?: string): Timestamp {
  if (value instanceof Timestamp) return value;
  if (value instanceof CalendarDate) return Timestamp.startOf(value, timezone);
  return Timestamp.fromWallClock(read(value, 'timestamp', format), timezone);
}

/** Refuses to drop a time of day. Midnight counts as none, whether as written or in the time zone. */
export function toDate(value: Value, timezone: string, format?: string): CalendarDate {
  if (value instanceof CalendarDate) return value;

  const clock = value instanceof Timestamp ? value.wallClock(timezone) : read(value, 'date', format);
  if (isMidnight(clock)) return clock.date;

  const local = Timestamp.fromWallClock(clock, timezone).wallClock(timezone);
  if (isMidnight(local)) return local.date;
  throw new ValueError(
    `${describe(value)} is not a date: it has a time of day. Take it as a timestamp; TRUNC gives its date.`,
    '22007',
  );
}

/** The instant that is so many units after 1970, to the nearest microsecond. */
export function fromEpoch(count: Numeric, microsPerUnit: number): Timestamp {
  return inRange(Timestamp.fromEpochMicros(BigInt(numberText(round(multiply(count, microsPerUnit), 0)))));
}

export function inRange<Kind extends Time>(time: Kind): Kind {
  const days = time instanceof Timestamp ? Math.floor(time.epochSeconds / SECONDS_PER_DAY) : time.epochDays;
  if (days >= FIRST_DAY && days <= LAST_DAY) return time;
  throw new ValueError('The date is out of range.', '22008');
}

function read(value: Value, kind: string, format: string | undefined): ParsedTime {
  const text = typeof value === 'string' || isNumeric(value) ? toText(value).trim() : '';
  const clock = text === '' ? undefined : format === undefined ? parseTime(text) : readFormatted(text, format);
  if (clock) return clock;

  const advice = format === undefined ? 'Write it as in 2027-01-31, or give a format.' : `The format is ${format}.`;
  throw new ValueError(`${describe(value)} is not a ${kind}. ${advice}`, '22007');
}

function readFormatted(text: string, format: string): ParsedTime | undefined {
  const microsPerUnit = EPOCH_FORMATS.get(format);
  if (microsPerUnit === undefined) return timeReader(format)(text);

  const count = parseNumber(text);
  if (count === undefined) return undefined;

  // A whole count of days names a day, which starts at midnight in any zone.
  const clock = fromEpoch(count, microsPerUnit).wallClock('UTC');
  const isDay = format === 'epochDays' && isMidnight(clock);
  return { ...clock, offset: isDay ? undefined : 0, hasTime: !isDay };
}

function isMidnight({ seconds, micros }: WallClock): boolean {
  return seconds === 0 && micros === 0;
}
