import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toNumber } from '../../src/values/convert.js';
import {
  add,
  compareNumbers,
  multiply,
  remainder,
  round,
  subtract,
  truncate,
} from '../../src/values/numbers/arithmetic.js';
import { numberText } from '../../src/values/numbers/number.js';

// The reference counts in BigInt units of 10^-40, and so shares no code with what it checks.
const PLACES = 40;
const ONE = 10n ** BigInt(PLACES);

function print(units: bigint): string {
  const size = units < 0n ? -units : units;
  const fraction = String(size % ONE)
    .padStart(PLACES, '0')
    .replace(/0+$/, '');
  return `${units < 0n ? '-' : ''}${size / ONE}${fraction && '.'}${fraction}`;
}

const digits = fc.oneof(
  fc.integer({ min: 1, max: 20 }).chain((count) => fc.bigInt(-(10n ** BigInt(count)), 10n ** BigInt(count))),
  fc.tuple(fc.constantFrom(10n ** 15n, 2n ** 53n, 31_622_776n), fc.bigInt(-3n, 3n)).map(([edge, step]) => edge + step),
);
const decimal = fc
  .tuple(digits, fc.oneof(fc.nat(3), fc.nat(20)))
  .map(([whole, places]) => whole * 10n ** BigInt(PLACES - places));
const options = { seed: 1, numRuns: 4000 };

test('sums, products, remainders and comparisons are exact', () => {
  const property = fc.property(decimal, decimal, (a, b) => {
    const [left, right] = [toNumber(print(a)), toNumber(print(b))];
    const results = [left, add(left, right), subtract(left, right), multiply(left, right)];

    expect(results.map(numberText)).toEqual([a, a + b, a - b, (a * b) / ONE].map(print));
    expect(compareNumbers(left, right)).toBe(Math.sign(Number(a - b)));
    if (b !== 0n) expect(numberText(remainder(left, right))).toBe(print(a % b));
  });
  fc.assert(property, options);
});

test('rounding is half away from zero, and truncation toward it', () => {
  const property = fc.property(decimal, fc.integer({ min: -4, max: 10 }), (a, places) => {
    const unit = 10n ** BigInt(PLACES - places);
    const half = (a < 0n ? -unit : unit) / 2n;

    expect(numberText(round(toNumber(print(a)), places))).toBe(print(((a + half) / unit) * unit));
    expect(numberText(truncate(toNumber(print(a)), places))).toBe(print((a / unit) * unit));
  });
  fc.assert(property, options);
});
