import { describe, expect, test } from 'vitest';
import { ValueError } from '../../src/values/value.js';
import { runRow, typeWith } from './run-row.js';

const change = { name: 'change', update: 'item', match: { k: 'k' }, set: { v: '$target.v + v' } };
const report = (formula) => ({ name: 'report', insert: 'item', set: { k: formula } });

describe('updates and upserts', () => {
  test('several matches are a failure, and nothing is changed', async () => {
    const { did, errors } = await runRow(typeWith([change]), { answers: { change: [{ v: 1 }, { v: 2 }] } });
    expect(did).toEqual(['find change']);
    expect(errors[0]).toContain('multiple: true');
  });

  test('onlyIf leaves rows alone, and they count as matched only', async () => {
    const steps = [
      { ...change, multiple: true, onlyIf: '$target.v > 1' },
      report('ROWCOUNT($change) & MATCHED($change)'),
    ];
    const { written } = await runRow(typeWith(steps), { answers: { change: [{ v: 1 }, { v: 2 }, { v: null }] } });
    expect(written).toEqual([{ v: 3 }, { k: '13' }]);
  });

  test('an upsert that misses inserts its match, set and setOnInsert, with $target NULL', async () => {
    const save = {
      name: 'save',
      upsert: 'item',
      match: { k: 'k' },
      set: { v: 'COALESCE($target.v, 7)' },
      setOnInsert: { note: "'new'" },
    };
    const answers = { save: ({ kind }) => (kind === 'find' ? [] : [{}]) };
    const { written } = await runRow(typeWith([save, report('INSERTED($save)')]), { answers });
    expect(written).toEqual([{ k: 'a', v: 7, note: 'new' }, { k: true }]);
  });

  test('an upsert with a NULL key is a failure', async () => {
    const { did, errors } = await runRow(typeWith([{ name: 'save', upsert: 'item', match: { k: 'k' } }]), {
      data: { v: 1 },
    });
    expect([did, errors[0]]).toEqual([[], expect.stringContaining('"k" is NULL')]);
  });

  test('KEEP() leaves a column out, and setFrom takes the columns that the object has', async () => {
    const source = { fields: { doc: 'json' } };
    const add = { name: 'add', insert: 'item', set: { k: 'KEEP()' }, setFrom: { object: 'doc', except: ['note'] } };
    const { written } = await runRow(typeWith([add], { source }), {
      data: { doc: { k: 'x', V: 2, note: 'n', other: 1 } },
    });
    expect(written).toEqual([{ v: 2 }]);
  });
});

describe('step retries', () => {
  const flaky = (failures) => {
    let tries = 0;
    return { report: () => (++tries <= failures ? new ValueError('busy') : [{}]) };
  };
  const steps = [{ ...report('k'), retry: { attempts: 3, delays: ['1ms'] } }];

  test('a step that succeeds on its last try leaves no error', async () => {
    expect(await runRow(typeWith(steps), { answers: flaky(2) })).toMatchObject({ path: ['report:one'], errors: [] });
  });

  test('its failure applies after all its tries', async () => {
    const { did, errors } = await runRow(typeWith(steps), { answers: flaky(3) });
    expect([did.length, errors]).toEqual([3, ['busy']]);
  });
});

describe('scripts and hooks', () => {
  const fail = () => {
    throw new Error('no way');
  };
  const extensions = {
    scripts: {
      twice: async ({ n }) => ({ result: n * 2 }),
      nothing: () => undefined,
      fail,
      hang: () => new Promise(() => {}),
    },
    hooks: { shout: (values) => ({ k: values.k.toUpperCase() }), fail },
  };
  const run = (steps, options?, rest = {}) => runRow(typeWith(steps, rest, extensions), options);

  test('what a script returns reads like a found row', async () => {
    const { written } = await run([{ name: 'call', script: 'twice', params: { n: 'v' } }, report('$call.result')]);
    expect(written).toEqual([{ k: 2 }]);
  });

  test('a script that returns nothing is zero, and one that throws is a failure', async () => {
    const { path, errors } = await run([
      { name: 'a', script: 'nothing' },
      { name: 'b', script: 'fail' },
    ]);
    expect([path, errors]).toEqual([['a:zero', 'b:failure'], ['The script "fail" failed: no way']]);
  });

  test('a script that never returns has its job retried', async () => {
    expect((await run([{ name: 'call', script: 'hang' }], {}, { timeout: '5ms' })).end).toBe('retry');
  });

  test('hooks change the values before a step and the row after it', async () => {
    const steps = [{ ...report('k'), name: 'add', before: 'shout', after: 'shout' }, report('$add.k')];
    expect((await run(steps, { answers: { add: [{ k: 'stored' }] } })).written).toEqual([{ k: 'A' }, { k: 'STORED' }]);
  });

  test('an after hook that throws undoes its step', async () => {
    const { did } = await run([{ ...report('k'), after: 'fail', on: { failure: { then: 'continue', log: false } } }]);
    expect(did).toEqual(['insert report', 'undoStep']);
  });
});

test('a variable is computed once for a row', async () => {
  const steps = [{ ...report('$$token'), name: 'one' }, report('$$token')];
  const { written } = await runRow(typeWith(steps, { variables: { token: 'UUID()' } }));
  expect(written).toEqual([{ k: expect.stringMatching(/^[0-9a-f-]{36}$/) }, written[0]]);
});

test('reading a column that an sql step does not give is a failure, and one that it gives as NULL is not', async () => {
  const add = (name, k) => ({ name, insert: 'item', set: { k }, on: { failure: { then: 'continue' } } });
  const steps = [
    { name: 'sum', sql: 'select sum(v) as netTotal from item' },
    add('folded', '$sum.netTotal'),
    add('exact', '$sum.nettotal'),
    { name: 'each', forEach: '$sum', steps: [add('loose', 'item.netTotal'), add('misspelt', 'item.nettotl')] },
  ];
  const { errors, written } = await runRow(typeWith(steps), { answers: { sum: [{ nettotal: null }] } });

  expect(written).toEqual([{ k: null }, { k: null }]);
  expect(errors).toEqual([
    '$sum has no column "netTotal". Did you mean "nettotal"?',
    'The element has no column "nettotl". Did you mean "nettotal"?',
  ]);
});
