import { expect, test } from 'vitest';
import {
  compileFormula,
  compileList,
  compileSet,
  compileSteering,
  compileTemplate,
} from '../../src/formula/compile.js';
import { KEEP } from '../../src/formula/formula.js';
import { NO_READS } from '../../src/formula/reads.js';
import { names, refusal, scope } from './sample.js';

test.each([
  ['1 + nmae', '4: Unknown field "nmae". Did you mean "name"?'],
  ['pending', '0: Unknown field "pending". If it is meant as text, put it in quotes, or write { value: pending }.'],
  ['find.id', '0: Unknown field "find". Did you mean "$find"?'],
  ['lines.quantty', '6: Unknown field "quantty". Did you mean "quantity"?'],
  ['name.length', '5: There is nothing inside a value of the type text.'],
  ['$fnd.id', '0: Unknown step "$fnd". Did you mean "$find"?'],
  ['$$rat', '0: Unknown variable "$$rat". Did you mean "$$rate"?'],
  ['$message.atempt', '9: $message has no "atempt". Did you mean "attempt"?'],
  ['S9', '0: There is no S9: fields count from S1, and there are 8.'],
  ['lines[0]', '6: The first element of a list is [1].'],
  ['UPER(name)', '0: Unknown function "UPER". Did you mean "UPPER"?'],
  ['constructor()', '0: Unknown function "constructor".'],
  ['mid(name)', '0: MID takes 2 to 3 arguments, not 1: MID(text, start, count?).'],
  ['ROWCOUNT(name)', '9: Expected a step, as in ROWCOUNT($step).'],
  ['name == 1', '6: Expected a value, but found "=". Equality is a single "=".'],
  ['IF(1, 2', '7: Expected "," or ")", but the formula ends.'],
  ["1 & 'a", "4: The closing ' is missing."],
  ['-- only a comment', '17: Expected a value, but the formula ends.'],
  ['1e999999', '0: A number may have at most 1000 digits'],
  ["DATEADD(NOW(), 1, 'moon')", '18: "moon" is not a unit of time.'],
  ["TO_DATE(name, 'YYYY-MM-DD HH:MM')", '14: "YYYY-MM-DD HH:MM" is not a date format: it has the month within a time.'],
  ["TO_DATE(name, 'YYYY MM MON')", '14: "YYYY MM MON" is not a date format: it reads one part twice.'],
  ["TEXT(name, 'hh:mm')", '11: "hh:mm" is not a date format: it has the month within a time. Minutes are MI.'],
  ["TEXT(name, 'dd mmmm')", '11: "dd mmmm" is not a date format: it repeats an element. Names are MONTH and DAY.'],
  ["TEXT(name, '')", '11: "" is not a date format: it has no element'],
  ["TEXT(1, '0.0%')", '8: "0.0%" is not a number format.'],
  ['name & 007', "7: As a number, 007 loses its leading zeros. For the text, write '007'."],
  ['0 < 0.5 < 1', '8: Comparisons do not chain.'],
  ['=1 + 2', '0: A formula starts without "=".'],
  ['7 % 2', '2: Unexpected "%". A remainder is MOD(number, divisor).'],
  ['nvl(name, 1)', '0: Unknown function "nvl". Did you mean "COALESCE"?'],
  ["REGEX_MATCH(name, '(')", '18: Not a regular expression in RE2 syntax'],
  ['KEEP()', '0: KEEP can only be the result of a value in "set".'],
])('%s is refused with its place and cause', (formula, start) => {
  expect(refusal(() => compileFormula(formula, names)).slice(0, start.length)).toBe(start);
});

test.each(['(', '-', 'NOT ', 'ABS(', '1 + ', 'TRUE AND '])('a long run of "%s" is refused, not a crash', (piece) => {
  expect(refusal(() => compileFormula(`${`${piece} `.repeat(20_000)}1`, names))).toMatch(/more than \d+/);
});

test('what a place does not offer cannot be named', () => {
  expect(refusal(() => compileFormula('$target.a', { timezone: 'UTC' }))).toMatch(/only where a step updates/);
});

test('a formula reads exactly the columns that it names', () => {
  const formula = '$find.id + $find["b c"] + ROWCOUNT($later) + $target.balance + line.QUANTITY';

  expect(compileFormula(formula, names).reads).toEqual({
    inputs: new Set(),
    steps: new Map([
      [0, new Set(['id', 'b c'])],
      [1, new Set()],
    ]),
    target: new Set(['balance']),
    locals: new Map([[0, new Set(['quantity'])]]),
    variables: new Set(),
    volatile: false,
    perDelivery: false,
    sensitive: false,
  });
});

test('a row that is used whole, or by a computed name, is read whole', () => {
  expect(compileFormula('$find.id & $find & $target[name] & line', names).reads).toMatchObject({
    steps: new Map([[0, 'all']]),
    target: 'all',
    locals: new Map([[0, 'all']]),
  });
});

test('a formula reads what its variables read', () => {
  const variables = new Map([['at', { slot: 1, reads: compileFormula('SYSDATE', names).reads }]]);

  expect(compileFormula('$$at', { ...names, variables }).reads).toEqual({
    ...NO_READS,
    variables: new Set([1]),
    volatile: true,
    perDelivery: true,
    sensitive: false,
  });
});

test('KEEP may be chosen, but not computed with', () => {
  expect(compileSet('IF(ISPRESENT(absent), absent, COALESCE(nothing, KEEP()))', names).evaluate(scope)).toBe(KEEP);
  expect(refusal(() => compileSet("IF(TRUE, KEEP(), 1) & 'a'", names))).toMatch(/^9: KEEP can only/);
  expect(refusal(() => compileSet('SKIPSTEP()', names))).toMatch(/"when"/);
});

test.each([
  ['1 = 1', { kind: 'run' }],
  ['nothing', { kind: 'skip' }],
  ['IF( ISERROR( absent ), SKIPSTEP( ), TRUE ( ))', { kind: 'skip' }],
  ["SWITCH(2, 1, GOTONEXTROW(), 2, GOTOSTEP('end'))", { kind: 'goto', step: 'end' }],
  ["FAILSTEP('no ' & name)", { kind: 'failStep', text: 'no Ada' }],
  ['IFERROR(1 / 0, FAILROW(name))', { kind: 'failRow', text: 'Ada' }],
  ["ENDJOB('Retry', name)", { kind: 'endJob', status: 'retry', text: 'Ada' }],
])('when: %s steers', (formula, steering) => {
  expect(compileSteering(formula, names).evaluate(scope)).toEqual(steering);
});

test('a message cannot steer by looking like a decision', () => {
  expect(() => compileSteering('doc', names).evaluate(scope)).toThrow('An object is not true or false.');
});

test('jumps and exit statuses are known at load', () => {
  expect(compileSteering("IF(TRUE, GOTOSTEP('a'), GOTOSTEP(3))", names).jumps).toEqual([
    { step: 'a', offset: 18 },
    { step: 3, offset: 33 },
  ]);
  expect(refusal(() => compileSteering('GOTOSTEP(name)', names))).toMatch(/written out/);
  expect(refusal(() => compileSteering("ENDJOB('done')", names))).toMatch(/^7: "done" is not an exit status/);
});

test('a template fills its placeholders and leaves the rest as written', () => {
  expect(compileTemplate("It's {{{name & '}'}}} -- {nothing}$1", names).evaluate(scope)).toBe("It's {Ada}} -- $1");
  expect(refusal(() => compileTemplate('No {nmae}', names))).toMatch(/^4: Unknown field/);
  expect(refusal(() => compileTemplate('No {name', names))).toMatch(/^8: Expected "}"/);
});

test('a forEach runs over a list or the rows of a step', () => {
  expect(compileList('lines', names).element).toMatchObject({ kind: 'object' });
  expect(compileList('$find', names).evaluate(scope)).toEqual([{ id: 7 }, { id: 8 }]);
  expect(refusal(() => compileList('name', names))).toMatch(/not a list/);
  expect(() => compileList('doc', names).evaluate(scope)).toThrow('An object is not a list.');
});
