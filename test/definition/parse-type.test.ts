import { describe, expect, test } from 'vitest';
import { buildType, checkType } from '../../src/definition/build-type.js';
import { Problems, plainDocument } from '../../src/definition/document/place.js';
import { parseType } from '../../src/definition/parse-type.js';
import { DEFAULT_SETTINGS } from '../../src/definition/settings.js';
import { stringifyJson } from '../../src/values/json/json.js';
import { evaluate, stepOf, withSteps } from './support.js';

const INSERT = '{ name: add, insert: items, set: { sku: sku } }';

describe('a type', () => {
  test('gets a default for everything that it leaves out', () => {
    expect(parseType(withSteps(INSERT))).toMatchObject({
      queue: 't',
      commit: 'row',
      retry: { attempts: 12, delaysMs: [1000, 5000, 30_000, 120_000, 600_000] },
      retentionMs: 604_800_000,
      statementTimeoutMs: 30_000,
      rejectedRows: true,
      maxLoops: undefined,
      timezone: 'UTC',
      source: { format: 'json', empty: 'unreadable', limits: { bodyBytes: 16_777_216, depth: 64, rows: 100_000 } },
    });
  });

  test('reads durations, sizes and the environment in its settings', () => {
    const settings = `queue: \${STAGE}.orders\nretention: forever\ntimeout: \${WAIT:-2m}\nlimits: { bodyBytes: 1KiB }
retry:\n  attempts: \${TRIES}\nbind: [{ exchange: shop }]\n`;

    expect(parseType(settings + withSteps(INSERT), { env: { STAGE: 'test', TRIES: '3' } })).toMatchObject({
      queue: 'test.orders',
      retentionMs: Infinity,
      statementTimeoutMs: 120_000,
      retry: { attempts: 3 },
      bind: [{ exchange: 'shop', routingKey: 't' }],
      source: { limits: { bodyBytes: 1024, depth: 64 } },
    });
  });

  test('keeps fields in the order of the file, with defaults of their own type', () => {
    const fields = '{ b: { type: text, default: 1.10 }, 2027: { type: integer, default: "42" }, a: { list: text } }';
    const { source } = parseType(`type: t\nsource: { fields: ${fields} }\nsteps: [{ name: s, sql: select 1 }]`);

    expect(source.fields.map((field) => [field.name, field.default])).toEqual([
      ['b', '1.10'],
      ['2027', 42],
      ['a', undefined],
    ]);
  });

  test('keeps every digit of a number, within a literal too', () => {
    const set = '{ a: 9007199254740993, b: { value: [0.12345678901234567890123, sku] }, c: null, d: true, e: -.5 }';
    const step = stepOf(parseType(withSteps(`{ name: s, insert: x, set: ${set} }`)), 'insert');

    expect(stringifyJson(step.set.map(({ formula }) => evaluate(formula)) as never)).toBe(
      '[9007199254740993,[0.12345678901234567890123,"sku"],null,true,-0.5]',
    );
  });

  test('loads the same with a byte order mark and Windows line ends', () => {
    const text = withSteps('name: s\n    sql: |\n      select 1 -- one\n      + 2');
    expect(stepOf(parseType(`\uFEFF${text.replaceAll('\n', '\r\n')}`), 'sql').text).toBe('select 1  \n+ 2');
  });

  test('expands anchors, and its own keys win over merged ones', () => {
    const type = parseType(`anchors: [&add ${INSERT}]\n${withSteps('*add', '{ name: again, <<: *add }')}`);
    expect(type.steps).toMatchObject([{ name: 'add' }, { name: 'again', table: { name: 'items' } }]);
  });

  test('can be built from a plain object, whose problems name their path', () => {
    const problems = new Problems();
    const data = { type: 't', steps: [{ name: 's', insert: 'x', set: { a: 'nothing' } }] };
    const checked = checkType(plainDocument(data, 'code', problems), {});
    const type = checked && buildType(checked, { settings: DEFAULT_SETTINGS, extensions: {}, env: {} });

    expect(() => problems.orThrow(type)).toThrow(/steps\.0\.set\.a: .*nothing/);
  });
});

describe('a step', () => {
  test('has its table, comparisons and order taken apart', () => {
    const match = '{ sku: sku, n: { gte: 1, lt: quantity }, gone: { isNull: false }, state: { value: open } }';
    const text = withSteps(`{ name: s, seek: Shop."a.b", match: ${match}, orderBy: [made on DESC, id] }`);
    const step = stepOf(parseType(text), 'seek');

    expect(step.table).toMatchObject({ schema: 'Shop', name: 'a.b' });
    expect(step.match.map(({ column, operator }) => `${column} ${operator}`).join()).toBe(
      'sku eq,n lt,n gte,gone isNotNull,state eq',
    );
    expect(step.orderBy).toMatchObject([
      { column: 'made on', descending: true },
      { column: 'id', descending: false },
    ]);
  });

  test.each([
    ['select :a::text, :a', 'select $1::text, $1'],
    ["select ':b', $q$ :b $q$, :a; -- :b", "select ':b', $q$ :b $q$, $1"],
    ['select x[low:high], x[:a] /* :b /* :b */ */', 'select x[low:high], x[$1]'],
    ['/* a */select/**/:a -/**/- 1 /*+ SeqScan(t) */ from t', 'select $1 - - 1 /*+ SeqScan(t) */ from t'],
  ])('binds only the real parameters of %s', (sql, bound) => {
    const type = parseType(withSteps(`{ name: s, sql: ${JSON.stringify(sql)}, params: { a: sku } }`));
    expect(stepOf(type, 'sql').text).toBe(bound);
  });

  test('reads what its values read, through variables too, but not what its when or log reads', () => {
    const type = parseType(
      `variables: { outer: $$inner + 1, inner: $a.price }\n${withSteps(
        '{ name: a, seek: x }',
        '{ name: b, seek: x }',
        `{ name: c, update: x, match: { k: sku }, set: { v: $target.v + $$outer }, when: $b.ok,
           on: { zero: { log: "{$a.title}" } } }`,
      )}`,
    );

    expect(stepOf(type, 'update').reads).toMatchObject({
      steps: new Map([[0, new Set(['price'])]]),
      target: new Set(['v']),
      variables: new Set([0, 1]),
    });
    expect(type.steps.map((step) => step.use)).toEqual([
      { read: true, columns: new Set(['price', 'title']), allRows: false },
      { read: true, columns: new Set(['ok']), allRows: false },
      { read: false, columns: new Set(), allRows: false },
    ]);
  });

  test('that a forEach runs over gives all its rows, with the columns read of the elements', () => {
    const inner = '{ name: add, insert: x, set: { a: found.id, b: i } }';
    const loop = `{ name: each, forEach: $find, as: found, index: i, steps: [${inner}] }`;
    const type = parseType(withSteps('{ name: find, seek: x }', loop, '{ name: last, insert: x }'));

    expect(type.steps[0]?.use).toEqual({ read: true, columns: new Set(['id']), allRows: true });
    expect(type.allSteps.map(({ name, slot }) => `${slot}${name}`)).toEqual(['0find', '1each', '2add', '3last']);
  });

  test('with an after hook gives its whole row', () => {
    const hooks = { tidy: () => undefined };
    const type = parseType(withSteps('{ name: s, seek: x, after: tidy }'), { extensions: { hooks } });

    expect(type.steps[0]).toMatchObject({ after: hooks.tidy, use: { columns: 'all' } });
  });
});

describe('an outcome', () => {
  const UPDATE = 'update: x, match: { k: sku }, set: { v: 1 }';

  test.each([
    ['seek: x', 'failure', 'nextRow true rollback'],
    ['seek: x', 'many', 'nextRow true rollback'],
    ['seek: x', 'zero', 'continue false none'],
    ['seek: x, on: { success: {} }', 'many', 'continue false none'],
    [UPDATE, 'zero', 'nextRow true rollback'],
    [`${UPDATE}, multiple: true`, 'zero', 'continue false none'],
    [`${UPDATE}, on: { one: { then: nextRow } }`, 'zero', 'continue false none'],
    ['seek: x, on: { zero: { log: No such account } }', 'zero', 'nextRow true rollback'],
    ['seek: x, on: { zero: { log: true, then: continue } }', 'zero', 'continue true none'],
    ['seek: x, on: { failure: { log: false } }', 'failure', 'nextRow false none'],
    ['seek: x, on: { zero: { endJob: retry } }', 'zero', 'endJob false rollback'],
    ['seek: x, on: { zero: { endJob: success } }', 'zero', 'endJob false none'],
    ['seek: x, on: { one: { transaction: commit }, success: { then: nextRow } }', 'one', 'continue false commit'],
  ] as const)('of { %s } for %s is: %s', (keys, outcome, expected) => {
    const rule = parseType(withSteps(`{ name: s, ${keys} }`)).steps[0]?.outcomes[outcome];
    expect(`${rule?.action.kind} ${Boolean(rule?.log)} ${rule?.transaction}`).toBe(expected);
  });

  test('jumps by name or number, and backward where the type allows loops', () => {
    const steps = withSteps('{ name: a, seek: x, on: { zero: { goto: 2 }, one: { goto: a } } }', INSERT);

    expect(parseType(`loops: { max: 5 }\n${steps}`).steps[0]?.outcomes).toMatchObject({
      zero: { action: { kind: 'goto', stepIndex: 1 } },
      one: { action: { kind: 'goto', stepIndex: 0 } },
    });
  });
});
