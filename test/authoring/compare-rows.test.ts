import { expect, test } from 'vitest';
import { compareRows } from '../../src/authoring/testing/compare-rows.js';
import { parseJson } from '../../src/values/json/json.js';
import { Timestamp } from '../../src/values/time/timestamp.js';
import type { Value, ValueObject } from '../../src/values/value.js';

const compare = (expected: ValueObject[], actual: ValueObject[], ordered = false) =>
  compareRows(expected, actual, { ordered, timezone: 'Europe/Berlin' });
const fits = (wanted: Value, found: Value) => compare([{ v: wanted }], [{ v: found }]).length === 0;

test('a difference names the row, the column and both values', () => {
  expect(
    compare(
      [{ k: 'a', n: 1 }],
      [
        { k: 'b', n: 5 },
        { k: 'a', n: 2, other: 0 },
      ],
    ),
  ).toEqual(['~ row 1  { k: "a" }', '    n: expected 1, found 2', '+ unexpected  { k: "b", n: 5 }']);
  expect(compare([{ k: 'a' }, { k: 'a' }], [{ k: 'a' }])).toEqual(['- missing     { k: "a" }']);
});

test('a row that names few columns does not take the only partner of one that names more', () => {
  const actual = [
    { k: 'a', n: 1 },
    { k: 'a', n: 2 },
  ];

  expect(compare([{ k: 'a' }, { k: 'a', n: 1 }], actual)).toEqual([]);
  expect(compare([{ n: 2 }, { n: 1 }], actual, true)).not.toEqual([]);
});

test('a misspelt column fails even where NULL is expected of it', () => {
  expect(compare([{ totl: null }], [{ total: 1 }])).toEqual(['Unknown column "totl". Did you mean "total"?']);
});

test('numbers are compared digit for digit, times as instants, and texts as texts', () => {
  const noon = Timestamp.fromEpochMs(Date.UTC(2027, 0, 31, 12));

  expect(fits(parseJson('9007199254740993'), parseJson('9007199254740993'))).toBe(true);
  expect(fits(parseJson('9007199254740993'), parseJson('9007199254740992'))).toBe(false);
  expect([fits('2027-01-31 13:00:00', noon), fits('2027-01-31T13:00:00Z', noon), fits('soon', noon)]).toEqual([
    true,
    false,
    false,
  ]);
  expect([fits(7, '007'), fits(null, ''), fits(true, 'true'), fits({ a: 1 }, { a: 1, b: 2 })]).not.toContain(true);
});

test('isNull and contains stand for values that a test cannot know', () => {
  expect([fits({ isNull: false }, 0), fits({ isNull: false }, { a: 1 }), fits({ contains: 'b' }, 'abc')]).not.toContain(
    false,
  );
  expect([fits({ isNull: false }, null), fits({ contains: 'x' }, 'abc')]).not.toContain(true);
});
