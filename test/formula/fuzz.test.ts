import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILT_INS } from '../../src/formula/functions/table.js';
import { FormulaError } from '../../src/formula/tree.js';
import { run } from './sample.js';

const ATOMS = [
  ...['0', '-1', '2', '1.5', '1e999', '-1e999', '1e-999', '1e17', 'NULL', 'TRUE', "''", "'a😀'", "'\ud800'", "'('"],
  ...["'day'", "'month'", "'hour'", "'YYYY'", "'0.00'", "'epochDays'", "'9999999-01-01'", "TO_DATE('infinity')"],
  ...["TO_DATE('2027-01-31')", "TO_DATE('0001-01-01 10:00')", 'name', 'lines', 'lines.quantity', 'doc', '$find'],
];
const OPERATORS = ['+', '-', '*', '/', '&', '=', '<>', '<', '>=', 'AND', 'OR'];

/** Anything but a result, a `ValueError` or a `FormulaError` with a place in the text fails the test. */
function expectOrderly(formula: string): void {
  try {
    expect(run(formula, { timezone: 'Europe/Oslo' })).not.toMatch(/NaN|undefined/);
  } catch (error) {
    if (!(error instanceof FormulaError)) throw error;
    expect(error.offset).toBeGreaterThanOrEqual(0);
    expect(error.offset).toBeLessThanOrEqual(formula.length);
  }
}

test('any run of tokens compiles or is refused with a place', () => {
  const token = fc.oneof(
    fc.constantFrom(...ATOMS, ...OPERATORS),
    fc.constantFrom(...'()[].,$\'"`}\n', 'NOT', 'IF(', '--'),
    fc.string({ unit: 'binary', maxLength: 2 }),
  );
  const formula = fc.array(token, { maxLength: 8 }).map((tokens) => tokens.join(' '));

  fc.assert(fc.property(formula, expectOrderly), { seed: 1, numRuns: 5000 });
});

test('any operator or function, given any values, gives a value or an error of the data', () => {
  const atom = fc.constantFrom(...ATOMS);
  const operation = fc.tuple(atom, fc.constantFrom(...OPERATORS), atom).map((parts) => parts.join(' '));
  const call = fc
    .constantFrom(...BUILT_INS)
    .chain(({ names, least, most }) =>
      fc.array(atom, { minLength: least, maxLength: Math.min(most, 4) }).map((args) => `${names[0]}(${args.join()})`),
    );

  fc.assert(fc.property(fc.oneof(operation, call, call, call), expectOrderly), { seed: 1, numRuns: 10_000 });
});
