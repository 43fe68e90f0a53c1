import { type DateParts, pad } from './calendar-date.js';
import { OFFSET_PATTERN, type WrittenTime } from './time-text.js';
import { offsetText } from './timestamp.js';

export interface ShownTime extends DateParts {
  /** From 0 for Sunday. */
  readonly weekday: number;
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
  readonly micros: number;
  readonly offset: number;
}

/** One element of a format, such as `YYYY`. */
export interface TimeToken {
  /** What it reads; a weekday's name is read and ignored. */
  readonly part: keyof WrittenTime | undefined;
  readonly pattern: string;
  /** Where it touches other digits, and so cannot be shorter. */
  readonly fullPattern?: string;
  /** A name follows the case of the format: `MON`, `Mon`, `mon`. */
  readonly isName?: boolean;
  read(text: string): number | string;
  show(time: ShownTime): string;
}

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

const short = (names: readonly string[]) => names.map((name) => name.slice(0, 3));

function twoDigits(part: keyof WrittenTime, of: (time: ShownTime) => number): TimeToken {
  return { part, pattern: '\\d\\d?', fullPattern: '\\d\\d', read: Number, show: (time) => pad(of(time), 2) };
}

function shortYear(firstOfLastCentury: number): TimeToken {
  return {
    ...twoDigits('year', (time) => time.year % 100),
    pattern: '\\d\\d',
    read: (text) => Number(text) + (Number(text) < firstOfLastCentury ? 2000 : 1900),
  };
}

function named(part: 'month' | undefined, names: readonly string[]): TimeToken {
  return {
    part,
    pattern: names.join('|'),
    isName: true,
    read: (text) => names.findIndex((name) => name.toLowerCase() === text.toLowerCase()) + 1,
    show: (time) => names[part ? time.month - 1 : time.weekday] ?? '',
  };
}

function fraction(digits: number, mostRead = digits): TimeToken {
  return {
    part: 'fraction',
    pattern: `\\d{1,${mostRead}}`,
    fullPattern: `\\d{1,${mostRead}}`,
    read: String,
    show: (time) => pad(time.micros, 6).padEnd(digits, '0').slice(0, digits),
  };
}

const hour12 = twoDigits('hour', (time) => time.hour % 12 || 12);
const half: TimeToken = {
  part: 'half',
  pattern: '[AP]M',
  isName: true,
  read: String,
  show: (time) => (time.hour < 12 ? 'Am' : 'Pm'),
};
const offset: TimeToken = {
  part: 'offset',
  pattern: OFFSET_PATTERN,
  read: String,
  show: (time) => offsetText(time.offset),
};

/** A token stands before those that it starts with. */
export const TIME_TOKENS: ReadonlyMap<string, TimeToken> = new Map([
  ['YYYY', { part: 'year', pattern: '\\d{4}', fullPattern: '\\d{4}', read: Number, show: (time) => pad(time.year, 4) }],
  ['YY', shortYear(70)],
  ['RR', shortYear(50)],
  ['MONTH', named('month', MONTHS)],
  ['MON', named('month', short(MONTHS))],
  ['MM', twoDigits('month', (time) => time.month)],
  ['DD', twoDigits('day', (time) => time.day)],
  ['DAY', named(undefined, WEEKDAYS)],
  ['DY', named(undefined, short(WEEKDAYS))],
  ['HH24', twoDigits('hour', (time) => time.hour)],
  ['HH12', hour12],
  ['HH', hour12],
  ['MI', twoDigits('minute', (time) => time.minute)],
  ['SS', twoDigits('second', (time) => time.second)],
  ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((digits): [string, TimeToken] => [`FF${digits}`, fraction(digits)]),
  ['FF', fraction(6, 9)],
  ['MS', fraction(3)],
  ['US', fraction(6)],
  ['AM', half],
  ['PM', half],
  ['TZH:TZM', offset],
  ['OF', offset],
]);
