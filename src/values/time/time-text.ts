import { describe } from '../text.js';
import { ValueError } from '../value.js';
import { CalendarDate, SECONDS_PER_DAY } from './calendar-date.js';
import { MICROS_PER_SECOND, type WallClock } from './timestamp.js';

export const OFFSET_PATTERN = String.raw`Z|UTC|GMT|[+-]\d\d(?::?\d\d(?::\d\d)?)?`;
const TIME = String.raw`(?:(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AP]M))?(?: ?(${OFFSET_PATTERN}))?)?`;

const YEAR_FIRST = new RegExp(String.raw`^(-?\d{4,7})([-/.])(\d\d?)\2(\d\d?)${TIME}( BC)?$`, 'i');
const YEAR_LAST = new RegExp(String.raw`^(\d\d?)([-/.])(\d\d?)\2(\d{4})${TIME}$`, 'i');
/** ISO 8601's basic form, as in 20270131T083000Z. */
const BASIC = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(?:(\d\d)([.,]\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?$/i;
/** Java and Temporal name the zone after the offset, which alone fixes the instant. */
const NAMED_ZONE = /^(.*:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d(?::\d\d)?))\[!?[\w/:+-]+\]$/;
/** XML Schema lets a date have a zone. */
const ZONED_DATE = /^(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)$/;

/** What was written, before it is known to be a real time. */
export interface WrittenTime {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  /** The digits after the point. */
  fraction: string | undefined;
  /** `AM` or `PM`, in any case. */
  half: string | undefined;
  offset: string | undefined;
}

export interface ParsedTime extends WallClock {
  /** False where only a date was written. */
  readonly hasTime: boolean;
}

/** Reads ISO 8601, what Postgres prints, and a date with its year last where that can be read only one way. */
export function parseTime(text: string): ParsedTime | undefined {
  const yearFirst = YEAR_FIRST.exec(text);
  const match = yearFirst ?? YEAR_LAST.exec(text);
  if (!match) return parseBasic(text) ?? parseNamedZone(text) ?? parseZonedDate(text) ?? parseInfinity(text);

  const [first, middle, last] = [Number(match[1]), Number(match[3]), Number(match[4])];
  const dayFirst = !yearFirst && isDayFirst(text, first, middle, match[2]);
  const written: WrittenTime = {
    year: yearFirst ? (match[11] ? 1 - first : first) : last,
    month: yearFirst || dayFirst ? middle : first,
    day: yearFirst ? last : dayFirst ? first : middle,
    hour: Number(match[5] ?? 0),
    minute: Number(match[6] ?? 0),
    second: Number(match[7] ?? 0),
    fraction: match[8],
    half: match[9],
    offset: match[10],
  };
  return checkTime(text, written, match[5] !== undefined);
}

/** Throws for a day or a time that does not exist. A fraction is rounded to microseconds, as Postgres does. */
export function checkTime(text: string, written: WrittenTime, hasTime: boolean): ParsedTime {
  const { hour, minute, second, fraction, half } = written;
  const date = CalendarDate.of(written.year, written.month, written.day);
  const offset = written.offset === undefined ? undefined : offsetOf(written.offset);
  const isHour = half ? hour >= 1 && hour <= 12 : hour <= 23;
  if (!date || !isHour || minute > 59 || second > 59 || Number.isNaN(offset)) {
    throw new ValueError(`${describe(text)} names a ${date ? 'time' : 'day'} that does not exist.`, '22008');
  }

  const hour24 = half ? (hour % 12) + (half.toUpperCase() === 'PM' ? 12 : 0) : hour;
  const seconds = hour24 * 3600 + minute * 60 + second;
  const micros = fraction ? Math.round(Number(fraction.slice(0, 7).padEnd(7, '0')) / 10) : 0;
  if (micros < MICROS_PER_SECOND) return { date, seconds, micros, offset, hasTime };

  const nextDay = seconds + 1 === SECONDS_PER_DAY;
  return {
    date: nextDay ? new CalendarDate(date.epochDays + 1) : date,
    seconds: nextDay ? 0 : seconds + 1,
    micros: 0,
    offset,
    hasTime,
  };
}

function isDayFirst(text: string, first: number, second: number, separator: string | undefined): boolean {
  if (separator === '.' || first > 12 || first === second) return true;
  if (second > 12) return false;

  throw new ValueError(
    `${describe(text)} could have the day or the month first. ` +
      `Give a format, such as DD${separator}MM${separator}YYYY or MM${separator}DD${separator}YYYY.`,
    '22007',
  );
}

/** In seconds; NaN beyond what Postgres accepts. */
export function offsetOf(text: string): number {
  if (text[0] !== '+' && text[0] !== '-') return 0;

  const [hours = 0, minutes = 0, seconds = 0] = (text.match(/\d\d/g) ?? []).map(Number);
  if (hours > 15 || minutes > 59 || seconds > 59) return Number.NaN;
  return (text[0] === '-' ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds) + 0;
}

function parseBasic(text: string): ParsedTime | undefined {
  const match = BASIC.exec(text);
  if (!match) return undefined;

  const [, year, month, day, hour, minute, second = '00', fraction = '', offset = ''] = match;
  return parseTime(`${year}-${month}-${day}T${hour}:${minute}:${second}${fraction}${offset}`);
}

function parseNamedZone(text: string): ParsedTime | undefined {
  const withOffset = NAMED_ZONE.exec(text)?.[1];
  return withOffset === undefined ? undefined : parseTime(withOffset);
}

function parseZonedDate(text: string): ParsedTime | undefined {
  const match = ZONED_DATE.exec(text);
  const midnight = match && parseTime(`${match[1]}T00:00${match[2]}`);
  return midnight ? { ...midnight, hasTime: false } : undefined;
}

function parseInfinity(text: string): ParsedTime | undefined {
  if (text !== 'infinity' && text !== '-infinity') return undefined;

  const days = text === 'infinity' ? Number.POSITIVE_INFINITY : Number.NEGATIVE_INFINITY;
  return { date: new CalendarDate(days), seconds: 0, micros: 0, hasTime: false };
}
