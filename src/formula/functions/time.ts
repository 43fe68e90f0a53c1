import { type CalendarDate, type DateParts, SECONDS_PER_DAY } from '../../values/time/calendar-date.js';
import { checkFormat, fromEpoch, isTime, type Time, toTime } from '../../values/time/convert-time.js';
import { addTime, clockOf, timeBetween, timeUnit } from '../../values/time/time-math.js';
import { MICROS_PER_SECOND, Timestamp } from '../../values/time/timestamp.js';
import { unlessValueError, ValueError } from '../../values/value.js';
import { ANY, type BuiltIn, define, NUMBER, optional, setting, strict, TIME } from './definition.js';

const UNIT = setting(timeUnit);

const FORMAT = setting((format) => {
  checkFormat(format);
  return format;
});

const MICROS_PER_UNIT = setting((name) => {
  const unit = timeUnit(name);
  if (unit.of === 'months') throw new ValueError('FROM_EPOCH needs a unit of a fixed length.', '22023');
  return unit.of === 'days' ? unit.size * SECONDS_PER_DAY * MICROS_PER_SECOND : unit.size;
});

export function now(): Timestamp {
  return Timestamp.fromEpochMs(Date.now());
}

export function dateOf(time: Time, timezone: string): CalendarDate {
  return clockOf(time, timezone).date;
}

export const TIME_FUNCTIONS: readonly BuiltIn[] = [
  define('NOW()', () => now, { aliases: ['SYSDATE'], volatile: true }),
  define('TODAY()', (site) => () => dateOf(now(), site.timezone), { volatile: true }),
  strict('TO_DATE(text, format?)', [ANY, optional(FORMAT)], (value, format, timezone) =>
    isTime(value) ? dateOf(value, timezone) : toTime(value, timezone, format),
  ),
  strict(
    'IS_DATE(text, format?)',
    [ANY, optional(FORMAT)],
    (value, format, timezone) => unlessValueError(() => toTime(value, timezone, format)) !== undefined,
  ),
  strict('DATEADD(date, count, unit)', [TIME, NUMBER, UNIT], addTime),
  strict('DATEDIFF(from, to, unit)', [TIME, TIME, UNIT], timeBetween),
  datePart('YEAR(date)', 'year'),
  datePart('MONTH(date)', 'month'),
  datePart('DAY(date)', 'day'),
  strict('FROM_EPOCH(count, unit?)', [NUMBER, optional(MICROS_PER_UNIT)], (count, micros = MICROS_PER_SECOND) =>
    fromEpoch(count, micros),
  ),
];

function datePart(signature: string, part: keyof DateParts): BuiltIn {
  return strict(signature, [TIME], (time, timezone) => {
    if (!time.isFinite) throw new ValueError(`An infinite date has no ${part}.`, '22008');
    return dateOf(time, timezone).parts()[part];
  });
}
