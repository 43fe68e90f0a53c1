import { cleanText } from '../../values/clean-text.js';
import { ValueError } from '../../values/value.js';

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

export function respellNumber(cell: string, { decimal, thousands, shownMark, isInteger }: NumberContext): string {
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
