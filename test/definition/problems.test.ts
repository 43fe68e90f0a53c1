import { describe, expect, test } from 'vitest';
import { problemsOf, withSteps } from './support.js';

const STEPS = 'steps: [{ name: s, sql: select 1 }]';

function expectOnly(text: string, words: string): void {
  expect(problemsOf(text)).toEqual([expect.stringContaining(words)]);
}

test('every problem of a file is reported at once, at its line and column, with the nearest spelling', () => {
  const text = `type: t
comit: row
source:
  fields:
    quantity: integer
    price: decmal
steps:
  - name: add
    insret: items
    set:
      total: price * quantty
      note: |
        'a' &
          UPER('b')
    on:
      one: { goto: lsat }
  - { name: last, insert: items, set: { id: $ad.id } }
`;

  expect(problemsOf(text)).toEqual([
    '2:1 Unknown key "comit". Did you mean "commit"?',
    '6:12 Unknown value "decmal". Did you mean "decimal"?',
    '9:5 Unknown key "insret". Did you mean "insert"?',
    '11:22 Unknown field "quantty". Did you mean "quantity"?',
    expect.stringMatching(/^14:11 .*UPER.*UPPER/),
    '16:20 Unknown step "lsat". Did you mean "last"?',
    expect.stringMatching(/^17:4[56] .*ad".*add"/),
  ]);
});

describe('what YAML or arithmetic would silently change', () => {
  test.each([
    ['2027-01-31', '{ value: "2027-01-31" }'],
    ['"1/31/2027"', '{ value: "1/31/2027" }'],
    ['sku > 2027-01-31', "TO_DATE('2027-01-31'"],
    ['2027-01-31T10:00:00Z', '{ value: "2027-01-31T10:00:00Z" }'],
    ['"1.10"', '{ value: "1.10" }'],
    ['007', '{ value: "007" }'],
    ['"007"', '{ value: "007" }'],
    ['sku & 007', "write '007'"],
    ["'sku'", '{ value: sku }'],
    ['0x1F', '{ value: "0x1F" }'],
    ['.inf', '{ value: ".inf" }'],
    ['! sku', 'Write NOT'],
    ["'open'", "{ value: 'open' }"],
    ["sku & ' #' & sku", 'double quotes'],
    ["'No. ' & sku", 'starts with a quote'],
    ['quantity -- ordered\n        * 2', 'swallows'],
    ['>\n        quantity // ordered\n        * 2', 'swallows'],
    ['\n        value: Room #5', 'drops "#5"'],
  ])('is refused with the way to write it: %j', (value, words) => {
    expectOnly(withSteps(`name: s\n    insert: x\n    set:\n      a: ${value}`), words);
  });

  test.each([
    '|\n        quantity -- ordered\n        * 2',
    "sku & '--'\n        & sku",
    'quantity/60/60/1000',
    "sku > '2027-01-31'",
    'sku #note',
    '"sku"',
    'quantity * 0.07',
  ])('does not include %j', (value) =>
    expect(problemsOf(withSteps(`name: s\n    insert: x\n    set:\n      a: ${value}`))).toEqual([]),
  );

  test.each([
    ['{ name: s, insert: x, set: { a: LEFT(sku, 2) } }', 'double quotes'],
    ['{ name: s, insert: x, set: { a: 1, a: 2 } }', 'twice'],
    ['name: s\n    sql: >\n      delete from x -- old\n      where old', 'swallows'],
    ['name: s\n    sql: select doc #> path from x', 'drops "#> path'],
    ['name: s\n    seek: x\n    on:\n      zero:\n        log: No order #{sku}', 'drops "#{sku}"'],
  ])('is refused in a step: %j', (step, words) => expectOnly(withSteps(step), words));
});

test.each([
  ['{ name: s }', 'needs an operation'],
  ['{ seek: x }', '"name" is missing'],
  ['{ name: row, seek: x }', 'cannot be named'],
  ['{ name: s, seek: x, insert: x }', 'one operation'],
  ['{ name: s, seek: x, set: { a: 1 } }', '"set" does not go with "seek"'],
  ['{ name: s, seek: a.b.c }', 'schema.table'],
  ['{ name: s, delete: x }', 'needs a "match"'],
  ['{ name: s, delete: x, match: {} }', 'needs a "match"'],
  ['{ name: s, delete: x, match: { a: {} } }', 'a comparison'],
  ['{ name: s, delete: x, match: { a: null } }', 'isNull: true'],
  ['{ name: s, delete: x, match: { a: { lt: null } } }', 'isNull: true'],
  ["{ name: s, delete: x, match: { sku: 'sku', a: 'quantity' } }", '{ value: quantity }'],
  ['{ name: s, delete: x, match: { a: { gtee: 1 } } }', 'Did you mean "gte"'],
  ['{ name: s, delete: x, match: { a: $target.a } }', '$target'],
  ['{ name: s, update: x, match: { a: 1 } }', 'needs "set"'],
  ['{ name: s, upsert: x, match: { a: { gt: 1 } } }', 'An upsert inserts its "match"'],
  ['{ name: s, insert: x, set: { a: {} } }', '"value" is missing'],
  ['{ name: s, insert: x, set: { a: [1] } }', '{ value: […] }'],
  ['{ name: s, sql: "select :skew", params: { skus: sku } }', 'Unknown parameter "skew"'],
  ['{ name: s, sql: "select \':a\'", params: { a: sku } }', 'does not use :a'],
  ['{ name: s, sql: "select 1; select 2" }', 'one statement'],
  ['{ name: s, sql: commit }', 'cannot control the transaction'],
  ['{ name: s, script: toString }', 'Unknown script'],
  ['{ name: s, seek: x, before: tidy }', 'Unknown hook'],
  ['{ name: s, publish: p, queue: q, exchange: e }', 'not both'],
  ['{ name: s, forEach: lines }', 'needs "steps"'],
  ['{ name: s, forEach: sku, steps: [{ name: i, seek: x }] }', 'not a list'],
  ['{ name: s, forEach: lines, steps: [{ name: s, seek: x }] }', 'Another step is named'],
  ['{ name: s, forEach: lines, steps: [{ name: i, seek: x, match: { a: item.m } }] }', '"m"'],
  ['{ name: s, forEach: lines, steps: [{ name: i, seek: x, on: { one: { goto: s } } }] }', 'another list'],
  ['{ name: s, seek: x, on: { one: { goto: s } } }', 'loops: { max: N }'],
  ['{ name: s, seek: x, when: GOTOSTEP(1) }', 'loops: { max: N }'],
  ['{ name: s, seek: x, when: "GOTOSTEP(\'nowhere\')" }', 'Unknown step "nowhere"'],
  ['{ name: s, seek: x, on: { one: nextRow } }', '{ then: nextRow }'],
  ['{ name: s, seek: x, on: { one: { goto: 2 } } }', 'no step 2'],
  ['{ name: s, seek: x, on: { one: { then: nextItem } } }', 'only within a forEach'],
  ['{ name: s, seek: x, on: { one: { then: nextRow, endJob: failed } } }', 'one action'],
])('the step %s is refused: %s', (step, words) => expectOnly(withSteps(step), words));

test.each([
  ['variables: { a: $$b, b: $$a }', '$$a reads $$b reads $$a'],
  ['id: $s.id', 'before any step'],
  ['key: UUID()', 'each time'],
  ['key: $message . attempt', 'each time'],
  ['variables: { a: $$b, b: NOW() }\nid: $$a', 'each time'],
  ['id: $message.id & $message.attempt', 'each time'],
  ['source: { fields: { order-no: text } }\nid: order-no', '`order-no`'],
  ['source: { fields: { a: { type: date, format: epochMs } } }', 'epochMillis'],
  ['timeout: 30', 'such as 30s'],
  ['retry: { delays: [5] }', 'with its unit'],
  ['timezone: Berlin', 'Europe/Berlin'],
  [`queue: \${NOWHERE}`, 'NOWHERE is not set'],
  ['source: { fields: { a: text } }\naccept: a = 1', '"a"'],
  ['source: { fields: { a: { required: true } } }', 'needs "type"'],
  ['source: { fields: { a: { type: integer, default: many } } }', 'many'],
  ['source: { fields: { a: { type: text, format: YYYY } } }', 'date and timestamp'],
  ['source: { fields: { a: { type: date, format: QQQ } } }', 'QQQ'],
  ['source: { fields: { a: { list: { type: text, sensitive: true } } } }', 'beside "list"'],
  ['source: { encoding: klingon }', 'Unknown encoding'],
])('a type with %j is refused: %s', (keys, words) => expectOnly(`type: t\n${keys}\n${STEPS}`, words));

test.each([
  ['', 'empty'],
  [`type: t\n${STEPS}\n---\ntype: u`, 'one definition'],
  ['type: t\nsteps:\n\t- name: s', 'tabs'],
  ['anchors: &a [*a]', 'holds itself'],
  [`type: ${'x'.repeat(2 ** 20)}`, '1 MiB'],
])('a file that is no definition is refused (%#)', (text, words) => expectOnly(text, words));

test('aliases that multiply are refused at a limit', () => {
  const levels = Array.from({ length: 30 }, (_, level) => `  - &a${level + 1} [*a${level}, *a${level}]`);
  expectOnly(['anchors:', '  - &a0 x', ...levels].join('\n'), '100,000 values');
});

test('a long chain of variables loads without exhausting the stack', () => {
  const link = (n: number) => `  v${n}: ${'ABS('.repeat(90)}$$v${n + 1}${')'.repeat(90)}`;
  const variables = Array.from({ length: 199 }, (_, n) => link(n)).join('\n');

  expect(problemsOf(`type: t\nvariables:\n${variables}\n  v199: 1\n${STEPS}`)).toEqual([]);
});
