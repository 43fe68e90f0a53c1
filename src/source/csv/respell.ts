import type { CsvOptions, FieldShape } from '../../definition/source-definition.js';
import { cleanText } from '../../values/clean-text.js';
import { ValueError } from '../../values/value.js';

/** What the rest of the source shows of how it writes values. */
interface SourceHabits {
  readonly decimalMark: DecimalMark | undefined;
  readonly hasMonthFirst: boolean;
}

export interface Respeller {
  /** Matches cells that mean what the same text means in JSON, whatever file they stand in. */
  readonly plain: RegExp;
  /** Writes a trimmed cell as JSON would. Throws `ValueError` if it could be read two ways. */
  respell(cell: string, source: SourceHabits): string;
}

const UNPADDED = /^\S(.*\S)?$/;

/** How spreadsheets' spellings of a type are read. Text is taken as it is. */
export function respellerOf(shape: Extract<FieldShape, { kind: 'scalar' }>, csv: CsvOptions): Respeller | undefined {
  const { type, format } = shape;
  if (type === 'text' || type === 'json') return undefined;
  if (type === 'boolean' || format !== undefined) return { plain: UNPADDED, respell: (cell) => cell };

  if (type === 'date' || type === 'timestamp') {
    return {
      plain: /^\d{4}-\d\d-\d\d(T\S+)?$/,
      respell: (cell, { hasMonthFirst }) => respellDate(cell, type, hasMonthFirst),
    };
  }

  const decimal = csv.decimal ?? (csv.thousands === '.' ? ',' : csv.thousands === ',' ? '.' : undefined);
  return {
    plain: decimal === ',' ? /^-?\d+$/ : /^-?\d+(\.(\d\d?|\d{4,}))?$/,
    respell: (cell, { decimalMark: shownMark }) =>
      respellNumber(cell, { decimal, thousands: csv.thousands, shownMark, isInteger: type === 'integer' }),
  };
}

export type DecimalMark = '.' | ',';

interface NumberContext {
  readonly decimal: DecimalMark | undefined;
  readonly thousands: string | undefined;
  /** What the rest of the source shows, unless it leaves doubt. */
  readonly shownMark: DecimalMark | undefined;
  readonly isInteger: boolean;
}

/** Sign, whole part, group mark, fraction and exponent. Groups are of three, or of two before the last, as in India. */
const NUMBERS: Record<DecimalMark, RegExp> = {
  '.': /^([-+]?)(\d*|[1-9]\d{0,2}([,'’\s])(?:(?:\d{3}\3)*|(?:\d\d\3)+)\d{3})(?:\.(\d+))?(e[-+]?\d+)?$/i,
  ',': /^([-+]?)(\d*|[1-9]\d{0,2}([.'’\s])(?:(?:\d{3}\3)*|(?:\d\d\3)+)\d{3})(?:,(\d+))?(e[-+]?\d+)?$/i,
};
const TWO_WAYS = /^\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*$/;

/** Whether the one mark in a number could part its thousands as well as its decimals. */
export function readsTwoWays(cell: string): boolean {
  return TWO_WAYS.test(cell);
}

/** The only decimal mark that a number can be read with: `12,5` and `1.234.567` both show a comma. */
export function markShownBy(cell: string): DecimalMark | undefined {
  const fitsPoint = readWith('.', cell.trim()) !== undefined;
  const fitsComma = readWith(',', cell.trim()) !== undefined;
  if (fitsPoint === fitsComma) return undefined;
  return fitsPoint ? '.' : ',';
}

function respellNumber(cell: string, { decimal, thousands, shownMark, isInteger }: NumberContext): string {
  if (decimal !== undefined) {
    const number = readWith(decimal, cell, thousands);
    if (number !== undefined) return number;
    throw new ValueError(`"${cleanText(cell, 60)}" is not a number with source.csv.decimal "${decimal}"`);
  }

  if (!readsTwoWays(cell)) return readWith('.', cell, thousands) ?? readWith(',', cell, thousands) ?? cell;
  if (shownMark !== undefined && cell.includes(shownMark) && !isInteger) return readWith(shownMark, cell) ?? cell;

  throw new ValueError(
    `"${cell}" could be ${readWith('.', cell)} or ${readWith(',', cell)}. Set source.csv.decimal to "." or ","`,
  );
}

function readWith(decimal: DecimalMark, cell: string, thousands?: string): string | undefined {
  const usual = cell.replace('−', '-');
  const match = NUMBERS[decimal].exec(thousands ? usual.replaceAll(thousands, ' ') : usual);
  if (match === null) return undefined;

  const [, sign, whole = '', group, fraction, exponent = ''] = match;
  if (whole === '' && fraction === undefined) return undefined;

  const digits = group === undefined ? whole : whole.replaceAll(group, '');
  return `${sign === '-' ? '-' : ''}${digits || '0'}${fraction === undefined ? '' : `.${fraction}`}${exponent}`;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

const DATE = /^(\d{1,4}|[a-z]{3,9})([-/.]|\.? )(\d{1,2}|[a-z]{3,9})(?:[-/.]|[.,]? )(\d{1,4})(?:(?:T|,? +)(\d.*))?$/i;
const TIME = /^(\d\d?)(:\d\d)(:\d\d(?:[.,]\d+)?)?\s?(?:([ap])m)?\s?(Z|[-+][\d:]+)?$/i;

const POINTED_DATE = /^\s*(\d\d?)\. ?(\d\d?)\. ?\d{4}/;

type DateParts = readonly [year: string, month: string, day: string];

/** What the numbers of a date with points allow. Undefined if they have the day first, or it is no such date. */
export function orderOfPointedDate(cell: string): 'either' | 'monthFirst' | undefined {
  const [, first, second] = (POINTED_DATE.exec(cell) ?? []).map(Number);
  if (first === undefined || second === undefined || first > 12 || first === second) return undefined;
  return second > 12 ? 'monthFirst' : 'either';
}

/**
 * Writes a date or a time as ISO 8601. What it does not know is left for the conversion to refuse.
 * @param hasMonthFirst whether some date of the source shows that points do not mean the day first there
 */
function respellDate(cell: string, type: 'date' | 'timestamp', hasMonthFirst: boolean): string {
  const order = orderOfPointedDate(cell);
  if (order === 'monthFirst') throw twoWays(cell, 'does not have the day first', 'MM.DD.YYYY');
  if (order === 'either' && hasMonthFirst) {
    throw twoWays(cell, 'may have the month first, as another date here does', 'MM.DD.YYYY or DD.MM.YYYY');
  }

  const match = DATE.exec(cell);
  if (match === null) return cell;

  const [, first = '', mark = '', second = '', third = '', timeText] = match;
  const [year, month, day] = orderParts(cell, first, mark, second, third);
  const date = `${year}-${monthNumber(month).padStart(2, '0')}-${day.padStart(2, '0')}`;
  if (!/^\d{4}-\d\d-\d\d$/.test(date)) return cell;
  if (timeText === undefined) return date;

  const time = respellTime(timeText);
  if (time === undefined) return cell;

  // Spreadsheets write a date as its midnight.
  return type === 'date' && /^[0:.]+$/.test(time) ? date : `${date}T${time}`;
}

function orderParts(cell: string, first: string, mark: string, second: string, third: string): DateParts {
  if (/^\d{4}$/.test(first)) return [first, second, third];
  if (third.length !== 4) throw twoWays(cell, 'has no four-digit year', 'DD.MM.YY or MM/DD/YY');

  if (isName(first)) return [third, first, second];
  if (isName(second) || mark.startsWith('.') || Number(first) > 12) return [third, second, first];
  if (Number(second) > 12 || Number(first) === Number(second)) return [third, first, second];

  throw twoWays(cell, 'could have the day or the month first', `DD${mark}MM${mark}YYYY or MM${mark}DD${mark}YYYY`);
}

function twoWays(cell: string, cause: string, formats: string): ValueError {
  return new ValueError(`"${cleanText(cell, 60)}" ${cause}. Set the field's format, such as ${formats}`);
}

function isName(part: string): boolean {
  return !/^\d/.test(part);
}

function monthNumber(month: string): string {
  if (!isName(month)) return month;

  const index = MONTHS.findIndex((name) => name.startsWith(month.toLowerCase()));
  return index === -1 ? month : String(index + 1);
}

function respellTime(text: string): string | undefined {
  const match = TIME.exec(text);
  if (match === null) return undefined;

  const [, hourText, minutes, seconds = ':00', half, offset = ''] = match;
  let hour = Number(hourText);
  if (half !== undefined) {
    if (hour > 12) return undefined;
    hour = (hour % 12) + (half.toLowerCase() === 'p' ? 12 : 0);
  }
  return `${String(hour).padStart(2, '0')}${minutes}${seconds.replace(',', '.')}${offset}`;
}
