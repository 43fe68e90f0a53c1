import { memoize } from '../../util/memoize.js';
import { describe } from '../text.js';
import { ValueError } from '../value.js';
import { checkTime, offsetOf, type ParsedTime, type WrittenTime } from './time-text.js';
import { type ShownTime, TIME_TOKENS, type TimeToken } from './time-tokens.js';
import { Timestamp } from './timestamp.js';

const LONGEST_FORMAT = 200;
const ELEMENT = new RegExp(`"([^"]*)"|(${[...TIME_TOKENS.keys()].join('|')})|(FM)|([^a-z"]|T|Z)|([a-z]+|")`, 'gi');

interface Element {
  readonly written: string;
  /** Undefined for literal text. */
  readonly token?: TimeToken | undefined;
  /** After `FM`. */
  readonly unpadded?: boolean;
}

function split(format: string): Element[] {
  if (format.length > LONGEST_FORMAT) throw badFormat(format, `is longer than ${LONGEST_FORMAT} characters`);

  const elements: Element[] = [];
  let unpadded = false;
  for (const [, quoted, name, toggle, literal, unknown] of format.matchAll(ELEMENT)) {
    if (unknown) throw badFormat(format, `has the unknown element ${unknown}. Put literal text in double quotes`);

    if (toggle) unpadded = !unpadded;
    else if (name) elements.push({ written: name, token: TIME_TOKENS.get(name.toUpperCase()), unpadded });
    else elements.push({ written: quoted ?? literal ?? '' });
  }

  refuseSpreadsheetHabits(format, elements);
  return elements;
}

/** These are sound as Oracle's elements, and would print something other than what a spreadsheet does. */
function refuseSpreadsheetHabits(format: string, elements: readonly Element[]): void {
  if (!elements.some(({ token }) => token)) throw badFormat(format, 'has no element such as YYYY, MM or DD');

  const bare = elements.map(({ written, token }) => (token || written === ':' ? written : ' ')).join('');
  if (/HH(12|24)?:MM|MM:SS/i.test(bare)) throw badFormat(format, 'has the month within a time. Minutes are MI');
  if (/MMMM|DDDD/i.test(bare)) throw badFormat(format, 'repeats an element. Names are MONTH and DAY');
}

/** The offset that a format of a time spells out as literal text, such as `Z`, `"GMT"` or `+01:00`. */
function literalOffset(elements: readonly Element[]): string | undefined {
  const parts = elements.map(({ token }) => token?.part);
  if (!parts.includes('hour') || parts.includes('offset')) return undefined;

  const literals = elements.map(({ written, token }) => (token ? ' ' : written)).join('');
  return (/[+-]\d\d:?\d\d/.exec(literals) ?? /\b(?:Z|UTC|GMT)\b/.exec(literals))?.[0];
}

/** Prints by an Oracle-style format. Throws `ValueError` for a bad format. */
export const timePrinter = memoize((format: string) => {
  const elements = split(format);
  const fixedOffset = literalOffset(elements);

  return (timestamp: Timestamp, timezone: string): string => {
    const { date, seconds, micros, offset } = fixedOffset
      ? new Timestamp(timestamp.epochSeconds + offsetOf(fixedOffset), timestamp.micros).utcClock()
      : timestamp.wallClock(timezone);
    if (!date.isFinite) return date.toString();

    const time: ShownTime = {
      ...date.parts(),
      weekday: ((date.epochDays % 7) + 11) % 7,
      hour: Math.floor(seconds / 3600),
      minute: Math.floor(seconds / 60) % 60,
      second: seconds % 60,
      micros,
      offset,
    };
    return elements.map((element) => show(element, time)).join('');
  };
});

/** Reads by an Oracle-style format. Throws `ValueError` for a bad format, and the reader for a text that does not fit. */
export const timeReader = memoize((format: string) => {
  const elements = split(format);
  const tokens = elements.flatMap(({ token }) => token ?? []);
  const parts = tokens.flatMap(({ part }) => part ?? []);
  if (new Set(parts).size < parts.length) throw badFormat(format, 'reads one part twice. Minutes are MI');
  if (!parts.includes('year')) throw badFormat(format, 'has no year');

  const pattern = new RegExp(`^${elements.map(patternOf).join('')}$`, 'i');
  const hasTime = parts.includes('hour');
  const offset = literalOffset(elements) ?? (elements.some(({ written }) => written === 'Z') ? 'Z' : undefined);

  return (text: string): ParsedTime => {
    const match = pattern.exec(text.replace(/\s+/g, ' '));
    if (!match) throw new ValueError(`${describe(text)} does not have the format ${format}.`, '22007');

    const written: WrittenTime = { ...START, offset };
    tokens.forEach(({ part, read }, index) => {
      if (part) (written[part] as number | string) = read(match[index + 1] ?? '');
    });
    return checkTime(text, written, hasTime);
  };
});

const START = { year: 0, month: 1, day: 1, hour: 0, minute: 0, second: 0, fraction: undefined, half: undefined };

function patternOf({ written, token }: Element, index: number, elements: readonly Element[]): string {
  if (token) {
    const touchesDigits = elements[index - 1]?.token?.fullPattern ?? elements[index + 1]?.token?.fullPattern;
    return `(${(touchesDigits && token.fullPattern) || token.pattern})`;
  }
  if (written === ' ' && elements[index - 1]?.written === ' ') return '';
  return written.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

function show({ written, token, unpadded }: Element, time: ShownTime): string {
  if (!token) return written;

  const text = token.show(time);
  if (!token.isName) return unpadded && token.part !== 'fraction' ? text.replace(/^0+(?=\d)/, '') : text;
  if (written === written.toUpperCase()) return text.toUpperCase();
  return written === written.toLowerCase() ? text.toLowerCase() : text;
}

function badFormat(format: string, fault: string): ValueError {
  return new ValueError(`${describe(format)} is not a date format: it ${fault}.`, '22007');
}
