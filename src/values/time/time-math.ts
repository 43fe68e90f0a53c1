import { toInteger } from '../convert.js';
import { multiply, round } from '../numbers/arithmetic.js';
import { Exact, type Numeric, narrow, numberText } from '../numbers/number.js';
import { describe } from '../text.js';
import { ValueError } from '../value.js';
import { CalendarDate, SECONDS_PER_DAY } from './calendar-date.js';
import { inRange, type Time, toTimestamp } from './convert-time.js';
import { MICROS_PER_SECOND, Timestamp, type WallClock } from './timestamp.js';

/** Days and months follow the calendar: across a change of the clocks, the time of day stays. */
export interface TimeUnit {
  readonly of: 'micros' | 'days' | 'months';
  readonly size: number;
}

const UNITS = new Map<string, TimeUnit>([
  ['microsecond', { of: 'micros', size: 1 }],
  ['millisecond', { of: 'micros', size: 1000 }],
  ['second', { of: 'micros', size: MICROS_PER_SECOND }],
  ['minute', { of: 'micros', size: 60 * MICROS_PER_SECOND }],
  ['hour', { of: 'micros', size: 3600 * MICROS_PER_SECOND }],
  ['day', { of: 'days', size: 1 }],
  ['week', { of: 'days', size: 7 }],
  ['month', { of: 'months', size: 1 }],
  ['quarter', { of: 'months', size: 3 }],
  ['year', { of: 'months', size: 12 }],
]);

const SHORT_NAMES = new Map([
  ['us', 'microsecond'],
  ['micros', 'microsecond'],
  ['ms', 'millisecond'],
  ['millis', 'millisecond'],
  ['s', 'second'],
]);

export function timeUnit(name: string): TimeUnit {
  const lower = name.toLowerCase();
  const unit = UNITS.get(SHORT_NAMES.get(lower) ?? lower.replace(/s$/, ''));
  if (unit) return unit;
  throw new ValueError(`${describe(name)} is not a unit of time. Use ${[...UNITS.keys()].join(', ')}.`, '22023');
}

/** A date stays a date unless the unit is shorter than a day. */
export function addTime(time: Time, count: Numeric, unit: TimeUnit, timezone: string): Time {
  if (!time.isFinite) return time;

  if (unit.of === 'micros') {
    const micros = BigInt(numberText(round(multiply(count, unit.size), 0)));
    return inRange(Timestamp.fromEpochMicros(toTimestamp(time, timezone).epochMicros + micros));
  }

  const steps = Number(toInteger(count)) * unit.size;
  if (steps === 0) return time;

  const clock = clockOf(time, timezone);
  const date = inRange(moved(clock.date, steps, unit));
  return time instanceof CalendarDate ? date : Timestamp.fromWallClock({ ...clock, date, offset: undefined }, timezone);
}

/** How many whole units can be added to `from` without passing `to`. */
export function timeBetween(from: Time, to: Time, unit: TimeUnit, timezone: string): Numeric {
  if (!from.isFinite || !to.isFinite) throw new ValueError('An infinite date has no distance from another.', '22008');

  if (unit.of === 'micros') {
    const micros = toTimestamp(to, timezone).epochMicros - toTimestamp(from, timezone).epochMicros;
    return narrow(new Exact(String(micros / BigInt(unit.size))));
  }

  const [start, end] = [clockOf(from, timezone), clockOf(to, timezone)];
  const steps = unit.of === 'days' ? end.date.epochDays - start.date.epochDays : monthOf(end) - monthOf(start);
  const reached = moved(start.date, steps, unit).epochDays - end.date.epochDays;
  const beyond = Math.sign(reached * SECONDS_PER_DAY + start.seconds - end.seconds || start.micros - end.micros);
  const whole = beyond === Math.sign(steps) ? steps - beyond : steps;
  return Math.trunc(whole / unit.size) + 0;
}

export function clockOf(time: Time, timezone: string): WallClock {
  return time instanceof Timestamp ? time.wallClock(timezone) : { date: time, seconds: 0, micros: 0 };
}

function moved(date: CalendarDate, steps: number, unit: TimeUnit): CalendarDate {
  return unit.of === 'days' ? new CalendarDate(date.epochDays + steps) : date.plusMonths(steps);
}

function monthOf({ date }: WallClock): number {
  const { year, month } = date.parts();
  return year * 12 + month;
}
