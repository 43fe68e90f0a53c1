import { memoize } from '../../util/memoize.js';
import { isClean } from '../../values/clean-text.js';
import { toBoolean, toInteger, toNumber } from '../../values/convert.js';
import { parseJson, stringifyWith } from '../../values/json/json.js';
import { compareNumbers } from '../../values/numbers/arithmetic.js';
import { Exact, isNumeric, type Numeric, numberText, parseNumber } from '../../values/numbers/number.js';
import { describe, toText } from '../../values/text.js';
import { CalendarDate, pad } from '../../values/time/calendar-date.js';
import { isTime, toDate, toTimestamp } from '../../values/time/convert-time.js';
import { offsetText, type Timestamp, timeText } from '../../values/time/timestamp.js';
import { isList, isObject, type Value, ValueError, type ValueObject } from '../../values/value.js';
import type { ColumnType } from '../table.js';

export interface ScalarCodec {
  /** Never given NULL. */
  readonly write: (value: Value) => string;
  readonly read: (text: string) => Value;
}

const NOT_FINITE = /^(?:NaN|-?Infinity)$/;
const HEX_BYTES = /^\\x[0-9a-fA-F]*$/;
const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;
const UUID_PARTS = /^([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{12})$/;

const BARE_NUMBER = /^\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)\s*$/;
const TIME_OF_DAY = /^\s*T?\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?| ?[AP]M)\s*(.*?)\s*$/is;
const ZONE = /^(?:[+-][\d:]+|[a-z][\w/+-]*)?$/i;

/** Extensions' types whose own syntax is JSON: pgvector's lists and PostGIS's GeoJSON. */
const TAKES_JSON = new Set(['vector', 'halfvec', 'geometry']);

/** Times, bit strings and network addresses. */
const TEXT_ONLY_CATEGORIES = ['D', 'V', 'I'];

const dayText = memoize((epochDays: number) => writeDate(new CalendarDate(epochDays)));
const asItIs = (text: string) => text;
const readNumber = (text: string) => parseNumber(text) ?? text;

/** A type that is not named here, such as an enum or a range, travels as text, and Postgres judges it. */
export function scalarCodec({ name, category }: ColumnType, timezone: string): ScalarCodec {
  // Postgres would read the JSON of a list as a range or a point, and that of an object as an interval.
  const takesJson = category === 'S' || TAKES_JSON.has(name);
  const text: ScalarCodec = {
    write: (value) => writeText(takesJson ? value : requireSingle(value, name), timezone),
    read: asItIs,
  };
  // Postgres would read the number 10 as two bits, or as the network 10.0.0.0/8.
  const onlyText: ScalarCodec = { ...text, write: (value) => checkText(requireText(value, name)) };

  switch (name) {
    case 'int2':
      return integerCodec('smallint', -32_768, 32_767);
    case 'int4':
      return integerCodec('integer', -2_147_483_648, 2_147_483_647);
    case 'int8':
      return integerCodec('bigint', new Exact('-9223372036854775808'), new Exact('9223372036854775807'));
    case 'oid':
      return { ...integerCodec('oid', 0, 4_294_967_295), read: asItIs };
    case 'numeric':
    case 'float4':
    case 'float8':
      return { write: writeNumber, read: readNumber };
    case 'money':
      return { ...text, read: readNumber };
    case 'bool':
      return { write: (value) => (toBoolean(value) ? 't' : 'f'), read: (printed) => printed === 't' };
    case 'json':
    case 'jsonb':
      return { write: writeJson, read: parseJson };
    case 'date':
      return {
        write: (value) => dayText(toDate(value, timezone).epochDays),
        read: (printed) => toDate(printed, timezone),
      };
    case 'timestamp':
      return timestampCodec(timezone, false);
    case 'timestamptz':
      return timestampCodec(timezone, true);
    case 'time':
    case 'timetz':
      return { ...text, write: (value) => text.write(requireTimeOfDay(value, name === 'timetz')) };
    case 'bytea':
      return { ...text, write: (value) => writeBytes(requireText(value, name)) };
    case 'bit':
    case 'varbit':
      return { ...text, write: (value) => (value === 0 || value === 1 ? text : onlyText).write(value) };
    case 'hstore':
      return { ...text, write: (value) => text.write(isObject(value) ? hstoreText(value, timezone) : value) };
    case 'uuid':
      return { ...text, write: writeUuid };
    case 'bpchar':
      return { ...text, read: withoutPadding };
    // Postgres cuts these two without a word.
    case 'name':
      return { ...text, write: (value) => atMostBytes(63, text.write(value)) };
    case 'char':
      return { ...text, write: (value) => atMostBytes(1, text.write(value)) };
    default:
      // By category, which also holds for the elements of an array of nested domains.
      if (category === 'T') return { ...text, write: (value) => text.write(requireUnit(value)) };
      return TEXT_ONLY_CATEGORIES.includes(category) || name.startsWith('macaddr') ? onlyText : text;
  }
}

export function writeText(value: Value, timezone: string): string {
  return isList(value) || isObject(value) ? writeJson(value) : checkText(toText(value, timezone));
}

export function checkText(text: string, code = '22021'): string {
  if (isClean(text)) return text;

  const fault = text.includes('\0') ? 'a NUL character' : 'half of a surrogate pair';
  throw new ValueError(`The text holds ${fault}, which Postgres cannot store.`, code);
}

function writeJson(value: Value): string {
  return stringifyWith(value, (text) => checkText(text, '22P05'));
}

function integerCodec(name: string, least: Numeric, most: Numeric): ScalarCodec {
  function write(value: Value): string {
    const integer = toInteger(value);
    const isSafeBigint = name === 'bigint' && Number.isSafeInteger(integer);
    if (isSafeBigint || (compareNumbers(integer, least) >= 0 && compareNumbers(integer, most) <= 0)) {
      return numberText(integer);
    }
    throw new ValueError(`${describe(value)} is out of range for the type ${name}.`, '22003');
  }
  return { write, read: readNumber };
}

/** NaN and the infinities are no numbers to a formula. They are read as text, and may be written back. */
function writeNumber(value: Value): string {
  return typeof value === 'string' && NOT_FINITE.test(value) ? value : numberText(toNumber(value));
}

function timestampCodec(timezone: string, hasZone: boolean): ScalarCodec {
  return {
    write: (value) => writeTimestamp(toTimestamp(value, timezone), hasZone ? 'UTC' : timezone, hasZone),
    read: (text) => toTimestamp(text, timezone),
  };
}

export function requireSingle(value: Value, typeName: string): Value {
  if (!isList(value) && !isObject(value)) return value;
  throw notOfType(value, typeName);
}

function requireText(value: Value, typeName: string): string {
  if (typeof value === 'string') return value;
  throw notOfType(value, typeName);
}

function notOfType(value: Value, typeName: string): ValueError {
  return new ValueError(
    `${describe(value)} does not fit the type ${typeName}. Write it as text in that type's syntax.`,
    '22P02',
  );
}

/** Postgres would read 123456 as 12:34:56, and drop a date, or an offset that the column cannot keep. */
function requireTimeOfDay(value: Value, keepsZone: boolean): Value {
  const zone = typeof value === 'string' && value.length < 100 ? TIME_OF_DAY.exec(value)?.[1] : undefined;
  if (zone === '' || (keepsZone && zone !== undefined && ZONE.test(zone))) return value;

  const hasDate = isTime(value) || (typeof value === 'string' && /\d{4}-\d\d-\d\d/.test(value));
  const fault = hasDate
    ? 'has a date, which a time column would drop. Use TO_CHAR'
    : `is not a time of day${keepsZone ? '' : ' without a zone'}. Write it as in 14:30:00`;
  throw new ValueError(`${describe(value)} ${fault}.`, '22007');
}

/** Postgres would take a bare number for seconds, where senders also count in milliseconds, minutes or days. */
function requireUnit(value: Value): Value {
  if (isTime(value)) throw notOfType(value, 'interval');

  const isCount = isNumeric(value) || (typeof value === 'string' && BARE_NUMBER.test(value));
  if (!isCount || Number(value) === 0) return value;
  throw new ValueError(`${describe(value)} is no interval without a unit. Add one, as in: n & ' seconds'.`, '22007');
}

function hstoreText(object: ValueObject, timezone: string): string {
  const pairs = Object.entries(object).map(([key, value]) => {
    return `${quoteElement(key)}=>${value === null ? 'NULL' : quoteElement(toText(value, timezone))}`;
  });
  return pairs.join(',');
}

/** As an element of an array or of an hstore. */
export function quoteElement(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

/** Bytes are read as `\x00ff`, and that form is written back as bytes. Any other text is stored as its UTF-8. */
function writeBytes(text: string): string {
  if (text.length % 2 === 0 && HEX_BYTES.test(text)) return text;
  if (!text.isWellFormed())
    throw new ValueError('The text holds half of a surrogate pair, which has no UTF-8.', '22021');
  return `\\x${Buffer.from(text).toString('hex')}`;
}

/** In the form that Postgres prints, so that equal keys are equal texts. */
function writeUuid(value: Value): string {
  const text = typeof value === 'string' ? value : '';
  if (UUID.test(text)) return text;

  const parts = UUID_PARTS.exec(
    text
      .toLowerCase()
      .replace(/^\{(.*)\}$/, '$1')
      .replaceAll('-', ''),
  );
  if (!parts) throw new ValueError(`${describe(value)} is not a UUID.`, '22P02');
  return parts.slice(1).join('-');
}

/** The spaces that fill a `char(n)` mean nothing to Postgres, and so nothing to a formula. */
function withoutPadding(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

function atMostBytes(most: number, text: string): string {
  if (Buffer.byteLength(text) <= most) return text;
  throw new ValueError(`${describe(text)} is too long: the column holds ${most} bytes.`, '22001');
}

/** @param time what follows the date, before the era */
export function writeDate(date: CalendarDate, time = ''): string {
  if (!date.isFinite) return date.toString();

  const { year, month, day } = date.parts();
  return `${pad(year > 0 ? year : 1 - year, 4)}-${pad(month, 2)}-${pad(day, 2)}${time}${year > 0 ? '' : ' BC'}`;
}

export function writeTimestamp(timestamp: Timestamp, timezone: string, withOffset: boolean): string {
  const clock = timestamp.wallClock(timezone);
  return writeDate(clock.date, ` ${timeText(clock)}${withOffset ? offsetText(clock.offset) : ''}`);
}
