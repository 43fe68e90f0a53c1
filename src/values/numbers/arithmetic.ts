import { Decimal } from 'decimal.js';
import { ValueError } from '../value.js';
import { Exact, MAX_DIGITS, type Numeric, narrow } from './number.js';

const Quotient = Exact.clone({ precision: 34 });

// The fast paths count in whole units of a decimal place. Below this bound, units are exact in a double, and dividing
// them by a power of ten gives the double that prints as the exact result.
const UNITS_BOUND = 1e15;
const SCALES = [1, 10, 100, 1e3, 1e4, 1e5, 1e6];

/** The power of ten that makes a number whole, or NaN, which fails every bound that it is compared with. */
function scaleOf(number: number): number {
  for (const scale of SCALES) {
    const units = Math.round(number * scale);
    if (units / scale === number) return fits(units) ? scale : Number.NaN;
  }
  return Number.NaN;
}

function fits(units: number): boolean {
  return Math.abs(units) < UNITS_BOUND;
}

export function add(left: Numeric, right: Numeric): Numeric {
  if (typeof left === 'number' && typeof right === 'number') {
    const scale = Math.max(scaleOf(left), scaleOf(right));
    const leftUnits = Math.round(left * scale);
    const rightUnits = Math.round(right * scale);
    const units = leftUnits + rightUnits;
    if (fits(leftUnits) && fits(rightUnits) && fits(units)) return units / scale + 0;
  }
  return narrow(Exact.add(left, right));
}

export function negate(number: Numeric): Numeric {
  return typeof number === 'number' ? 0 - number : number.negated();
}

export function subtract(left: Numeric, right: Numeric): Numeric {
  return add(left, negate(right));
}

export function multiply(left: Numeric, right: Numeric): Numeric {
  if (typeof left === 'number' && typeof right === 'number') {
    const leftScale = scaleOf(left);
    const rightScale = scaleOf(right);
    const units = Math.round(left * leftScale) * Math.round(right * rightScale);
    if (fits(units)) return units / (leftScale * rightScale) + 0;
  }
  return narrow(Exact.mul(left, right));
}

/** Keeps 34 digits. */
export function divide(left: Numeric, right: Numeric): Numeric {
  refuseZero(right);
  return narrow(new Exact(Quotient.div(left, right)));
}

/** Has the sign of `left`, as in SQL. */
export function remainder(left: Numeric, right: Numeric): Numeric {
  refuseZero(right);
  if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) return ((left as number) % (right as number)) + 0;
  return narrow(Exact.mod(left, right));
}

/** Half away from zero. Negative places round to tens, hundreds, …. */
export function round(number: Numeric, places: number): Numeric {
  return toPlaces(number, places, Decimal.ROUND_HALF_UP);
}

export function truncate(number: Numeric, places: number): Numeric {
  return toPlaces(number, places, Decimal.ROUND_DOWN);
}

export function compareNumbers(left: Numeric, right: Numeric): number {
  if (typeof left === 'number' && typeof right === 'number') return Math.sign(left - right);
  return new Exact(left).comparedTo(right);
}

function toPlaces(number: Numeric, places: number, rounding: Decimal.Rounding): Numeric {
  if (places >= MAX_DIGITS || (typeof number === 'number' && scaleOf(number) <= (SCALES[places] ?? 0))) return number;
  if (places >= 0) return narrow(new Exact(number).toDecimalPlaces(places, rounding));
  return places < -MAX_DIGITS ? 0 : narrow(new Exact(number).toNearest(`1e${-places}`, rounding));
}

function refuseZero(divisor: Numeric): void {
  if (compareNumbers(divisor, 0) === 0) throw new ValueError('Division by zero.', '22012');
}
