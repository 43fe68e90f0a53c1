import { Decimal } from 'decimal.js';
import { type Value, ValueError } from '../value.js';

export type Numeric = number | Decimal;

/** On each side of the point. Without a limit, the eight bytes `1e999999` would print as a megabyte. */
export const MAX_DIGITS = 1000;

/** A double tells all decimals of this many digits apart. */
const SURE_DIGITS = 15;

const ZERO = '0'.charCodeAt(0);
const PLAIN = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)$/;
const SCIENTIFIC = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)[eE]([+-]?\d+)$/;

/** Wide enough that no sum or product of two numbers within the limit is rounded. */
export const Exact = Decimal.clone({
  precision: 4 * MAX_DIGITS + 1,
  rounding: Decimal.ROUND_HALF_UP,
  toExpNeg: -MAX_DIGITS - 1,
  toExpPos: MAX_DIGITS + 1,
});

export function isDecimal(value: unknown): value is Decimal {
  // `Decimal.isDecimal` would believe a message that has a field named `toStringTag`.
  return value instanceof Decimal;
}

export function isNumeric(value: Value | undefined): value is Numeric {
  return typeof value === 'number' || isDecimal(value);
}

export function isWhole(number: Numeric): boolean {
  return typeof number === 'number' ? Number.isInteger(number) : number.isInteger();
}

/** Undefined if the text is not a decimal number. Throws if it is one beyond the limit. */
export function parseNumber(text: string): Numeric | undefined {
  const short = text.length <= SURE_DIGITS ? parseShort(text) : undefined;
  if (short !== undefined) return short;

  if (PLAIN.test(text)) return text.length <= SURE_DIGITS ? Number(text) + 0 : narrow(new Exact(text));

  const exponent = SCIENTIFIC.exec(text)?.[1];
  if (exponent === undefined) return undefined;
  // decimal.js would silently make zero of a tiny number.
  if (Math.abs(Number(exponent)) > 1e9) throw tooManyDigits();
  return narrow(new Exact(text));
}

/** Digits, perhaps with a point after the first. `Number` takes a twentieth of a load's time for these. */
function parseShort(text: string): number | undefined {
  let units = 0;
  let scale = 0;

  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - ZERO;
    if (digit >= 0 && digit <= 9) {
      units = units * 10 + digit;
      scale *= 10;
    } else if (text[at] === '.' && scale === 0 && at > 0) scale = 1;
    else return undefined;
  }
  // Both are exact in a double, so their quotient is the double nearest to the text.
  return text === '' ? undefined : units / (scale || 1);
}

/** The plain number that prints as this decimal, if there is one. Throws beyond the limit. */
export function narrow(decimal: Decimal): Numeric {
  if (!decimal.isFinite() || decimal.e >= MAX_DIGITS || decimal.decimalPlaces() > MAX_DIGITS) throw tooManyDigits();

  const digits = decimal.precision();
  if (digits > 17) return decimal;

  const number = decimal.toNumber() + 0;
  const isSure = digits <= SURE_DIGITS && Math.abs(decimal.e) < 300;
  return isSure || decimal.equals(number) ? number : decimal;
}

/** No exponent and no trailing zeros. */
export function numberText(number: Numeric): string {
  if (typeof number !== 'number') return number.toFixed();

  const text = String(number);
  return text.includes('e') ? new Exact(text).toFixed() : text;
}

function tooManyDigits(): ValueError {
  return new ValueError(`A number may have at most ${MAX_DIGITS} digits on each side of the point.`, '22003');
}
