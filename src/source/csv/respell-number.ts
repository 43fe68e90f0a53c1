import { cleanText } from '../../values/clean-text.js';
import { ValueError } from '../../values/value.js';

type DecimalMark = '.' | ',';

interface NumberContext {
  readonly decimal: DecimalMark | undefined;
  readonly thousands: string | undefined;
  readonly hasDecimalCommas: boolean;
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

export function showsDecimalComma(cell: string): boolean {
  return cell.includes(',') && !readsTwoWays(cell) && readWith(',', cell.trim()) !== undefined;
}

export function respellNumber(
  cell: string,
  { decimal, thousands, hasDecimalCommas, isInteger }: NumberContext,
): string {
  if (decimal !== undefined) {
    const number = readWith(decimal, cell, thousands);
    if (number !== undefined) return number;
    throw new ValueError(`"${cleanText(cell, 60)}" is not a number with source.csv.decimal "${decimal}"`);
  }

  const isLikeTheRest = cell.includes(',') === hasDecimalCommas;
  if (!readsTwoWays(cell)) return readWith('.', cell, thousands) ?? readWith(',', cell, thousands) ?? cell;
  if (isLikeTheRest && !isInteger) return readWith(hasDecimalCommas ? ',' : '.', cell) ?? cell;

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
