import { describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/postgres/database.js';
import { failing, JOINED, noting, useWorkbench } from './support.js';

const bench = useWorkbench(`
  create table locked as select 0 as n;
  create table deferred (n int unique deferrable initially deferred);
  create table gate as select 0 as n`);

const LOAD = {
  'types/load.yaml': {
    type: 'load',
    source: { query: 'select g::text as what from generate_series(1, 2) g', fields: { what: 'text' } },
    checks: [{ name: 'once', unique: ['what'] }],
    steps: [{ name: 'add', insert: 'trail', set: { what: 'what' } }],
  },
  'checks/trail.yaml': { check: 'trail', table: 'trail', checks: [{ name: 'distinct', unique: ['what'] }] },
};

describe.each([30, 1])('with %i connections', (connections) => {
  function run(tasks: readonly object[], scripts = {}) {
    const db = openDatabase(bench.target.url, { schema: 'rowgate', connections });
    onTestFinished(() => db.close());
    return bench.run({ tasks }, { db, files: LOAD, scripts });
  }

  test('a task outside the transaction neither sees its work nor is undone with it', async () => {
    const { tasks } = await run([
      noting('joined', JOINED),
      { name: 'apart', sql: 'insert into trail (what) select count(*) from trail', after: ['joined'] },
      failing('bad', { ...JOINED, after: ['apart'] }),
    ]);

    expect(await bench.trail()).toEqual(['0']);
    expect(tasks.map(({ rolledBack }) => rolledBack)).toEqual([true, false, false]);
  });

  test("another task's timeout does not stop a joined task that has succeeded", async () => {
    const tasks = [
      noting('a', JOINED),
      { name: 'slow', script: 'hang', timeout: '1ms', after: ['a'] },
      noting('apart', { after: [{ task: 'slow', on: 'failure' }] }),
      noting('b', { ...JOINED, after: ['apart'] }),
    ];
    await run(tasks, { hang: () => new Promise(() => {}) });
    expect((await bench.trail()).sort()).toEqual(['a', 'apart', 'b']);
  });

  test('a joined task that fails undoes only itself', async () => {
    await run([
      noting('a', JOINED),
      failing('bad', { ...JOINED, after: ['a'] }),
      noting('apart', { after: [{ task: 'bad', on: 'failure' }] }),
      noting('b', { ...JOINED, after: ['apart'] }),
    ]);
    expect((await bench.trail()).sort()).toEqual(['a', 'apart', 'b']);
  });

  test('a load and its checks join, and leave no setting behind', async () => {
    const { states } = await run([
      { name: 'load', run: 'load', ...JOINED },
      { name: 'good', check: 'trail', ...JOINED, after: ['load'] },
      { name: 'plain', sql: "select 1 / (current_setting('enable_seqscan') = 'on')::int", ...JOINED, after: ['good'] },
      { name: 'again', run: 'load', ...JOINED, after: ['plain'] },
      { name: 'bad', check: 'trail', ...JOINED, after: ['again'] },
    ]);

    expect(states).toMatchObject({ again: 'SUCCEEDED', bad: 'FAILED' });
    expect(await bench.trail()).toEqual([]);
  });

  test('a commit that a deferred constraint refuses fails the run', async () => {
    const { reason } = await run([
      noting('a', JOINED),
      { name: 'b', sql: 'insert into deferred values (1), (1)', ...JOINED },
    ]);

    expect(reason).toMatch(/could not commit: duplicate key/);
    expect(await bench.trail()).toEqual([]);
  });
});

test("a task that waits for the transaction's locks fails with the reason", async () => {
  const sql = 'update locked set n = n + 1';
  const run = await bench.run({
    tasks: [
      { name: 'a', sql, ...JOINED },
      { name: 'b', sql, after: ['a'] },
    ],
  });

  expect(run.task('b')).toMatchObject({ errorCode: '55P03', errorMessage: expect.stringContaining('commitOnSuccess') });
});

test('so does a load that waits before it has begun a transaction', async () => {
  const tasks = [
    { name: 'a', sql: 'truncate trail', ...JOINED },
    { name: 'b', run: 'load', after: ['a'] },
  ];
  expect((await bench.run({ tasks }, { files: LOAD })).task('b')).toMatchObject({ errorCode: '55P03' });
});

test('a persistent variable does not keep what was rolled back', async () => {
  const workflow = await bench.define({
    variables: { mark: { default: 'old', persistent: true } },
    tasks: [
      { name: 'note', sql: 'insert into trail (what) values (:mark)', params: { mark: '$$mark' } },
      { name: 'move', assign: { mark: { value: 'new' } }, ...JOINED, after: ['note'] },
      failing('bad', { transaction: { join: true, rollbackOnFailure: true }, after: ['move'] }),
      { name: 'handler', assign: {}, after: [{ task: 'bad', on: 'failure' }] },
    ],
  });

  expect(await workflow.run()).toMatchObject({ status: 'SUCCEEDED' });
  await workflow.run();
  expect(await bench.trail()).toEqual(['old', 'old']);
});

test('a message is published only if its transaction commits', async () => {
  const publishing = (name: string, keys: object) => ({ name, publish: name, queue: 'elsewhere', ...keys });
  await bench.run({ tasks: [publishing('kept', {}), publishing('lost', JOINED), failing('bad', { after: ['lost'] })] });

  expect(await bench.target.rows('select name from rowgate.outbox')).toEqual([['kept']]);
});

test('resuming repeats what failed or was undone, in inner workflows and loads too, and nothing else', async () => {
  const gated = (name: string) => ({ name, sql: `insert into trail (what) select '${name}' || 1 / n from gate` });
  const workflow = await bench.define(
    {
      tasks: [
        noting('done'),
        noting('undone', JOINED),
        failing('handled'),
        noting('handler', { after: [{ task: 'handled', on: 'failure' }] }),
        { name: 'inner', workflow: 'inner' },
        { name: 'job', run: 'job' },
        noting('last', { after: ['inner', 'job'] }),
      ],
    },
    {
      files: {
        'workflows/i.yaml': { workflow: 'inner', tasks: [noting('within'), gated('task')] },
        'types/job.yaml': { type: 'job', commit: 'step', steps: [noting('first'), gated('step')] },
      },
    },
  );

  const failed = await workflow.run();
  expect(failed.states).toMatchObject({ inner: 'FAILED', job: 'FAILED', last: 'SKIPPED' });
  expect(await workflow.resume(failed.id)).toMatchObject({ states: failed.states });
  await bench.target.sql('update gate set n = 1');

  expect(await workflow.resume(failed.id)).toMatchObject({ status: 'SUCCEEDED', reason: null });
  expect((await bench.trail()).sort()).toEqual([
    'done',
    'first',
    'handler',
    'last',
    'step1',
    'task1',
    'undone',
    'within',
  ]);
  await expect(workflow.resume(failed.id)).rejects.toThrow('nothing to resume');
});

test.each([{}, JOINED])(
  'a role or a setting that a task takes reaches no record and no later work: %j',
  async (keys) => {
    const db = openDatabase(bench.target.url, { schema: 'rowgate', connections: 1 });
    const sql = "select set_config('work_mem', '77MB', false), set_config('role', 'pg_monitor', false)";
    try {
      const run = await bench.run({ tasks: [{ name: 'take', sql, ...keys }] }, { db });
      expect(run.status).toBe('SUCCEEDED');

      const left = "select current_setting('role') as role, current_setting('work_mem') = '77MB' as kept";
      expect((await db.query(left)).rows).toEqual([{ role: 'none', kept: false }]);
    } finally {
      await db.close();
    }
  },
);
