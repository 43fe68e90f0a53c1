import { expect, test } from 'vitest';
import { evaluateOn, evaluateWith } from '../../src/authoring/evaluate.js';
import { parseType } from '../../src/definition/parse-type.js';
import { incomingOf } from '../../src/origins/messages/incoming.js';

const UTC = { timezone: 'UTC' };
const TYPE = parseType(`
type: t
source: { fields: { n: integer } }
variables: { twice: n * 2 }
steps: [{ name: s, sql: select }]`);

const on = (formula: string, body: string) => evaluateOn(formula, TYPE, incomingOf(Buffer.from(body), {}), UTC);

test("a formula is evaluated for each row, with the type's fields and variables", () => {
  expect(on('$$twice + $row.number', '[{"n":"10"},{"n":20}]')).toEqual([21, 42]);
  expect(() => on('n', '[{"n":1},{"n":"x"}]')).toThrow(/Row 2: .*not an integer/);
});

test('a mistake in a formula is pointed at', () => {
  expect(() => evaluateWith('1 + prise', { price: 1 }, UTC)).toThrow(/^1 \+ prise\n {4}\^ .*Did you mean "price"/);
});
