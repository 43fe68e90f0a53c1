import { compareNumbers } from '../../values/arithmetic.js';
import { CalendarDate } from '../../values/calendar-date.js';
import { isClean } from '../../values/clean-text.js';
import { toBoolean, toInteger, toNumber } from '../../values/convert.js';
import { isTime, toDate, toTimestamp } from '../../values/convert-time.js';
import { parseJson, stringifyWith } from '../../values/json.js';
import { isList, isObject } from '../../values/kinds.js';
import { memoize } from '../../values/memoize.js';
import { Exact, type Numeric, numberText, parseNumber } from '../../values/number.js';
import { describe, toText } from '../../values/text.js';
import { type Value, ValueError } from '../../values/value.js';
import { writeDate, writeTimestamp } from './time-input.js';

export interface ScalarCodec {
  /** Never given NULL. */
  readonly write: (value: Value) => string;
  readonly read: (text: string) => Value;
}

const NOT_FINITE = /^(?:NaN|-?Infinity)$/;
const HEX_BYTES = /^\\x[0-9a-fA-F]*$/;
const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;
const UUID_PARTS = /^([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{12})$/;

const dayText = memoize((epochDays: number) => writeDate(new CalendarDate(epochDays)));
const asItIs = (text: string) => text;
const readNumber = (text: string) => parseNumber(text) ?? text;

/** A type that is not named here, such as an enum or an interval, travels as text, and Postgres judges it. */
export function scalarCodec(typeName: string, timezone: string): ScalarCodec {
  const text: ScalarCodec = { write: (value) => writeText(value, timezone), read: asItIs };

  switch (typeName) {
    case 'int2':
      return integerCodec('smallint', -32_768, 32_767);
    case 'int4':
      return integerCodec('integer', -2_147_483_648, 2_147_483_647);
    case 'int8':
      return integerCodec('bigint', new Exact('-9223372036854775808'), new Exact('9223372036854775807'));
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
      return { ...text, write: (value) => text.write(refuseDate(value)) };
    case 'bytea':
      return { ...text, write: (value) => writeBytes(toText(value, timezone)) };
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
      return text;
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

function refuseDate(value: Value): Value {
  if (!isTime(value) && !(typeof value === 'string' && /\d{4}-\d\d-\d\d/.test(value))) return value;
  throw new ValueError(`${describe(value)} has a date, which a time column would drop. Use TO_CHAR.`, '22007');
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
