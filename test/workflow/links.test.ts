import { expect, test } from 'vitest';
import { until } from '../support/wait.js';
import { failing, noting, useWorkbench } from './support.js';

const bench = useWorkbench('create sequence tries');
const SLEEPER = { name: 'sleeper', sql: 'select pg_sleep(600)' };
const sleepers = async () =>
  Number(
    await bench.target.rows(`select count(*) from pg_stat_activity
  where datname = current_database() and wait_event = 'PgSleep'`),
  );

test('each link is recorded with the value of its condition, and skipping spreads downstream', async () => {
  const run = await bench.run({
    variables: { none: null },
    tasks: [
      noting('a'),
      noting('yes', { after: [{ task: 'a', if: '$a.Status = SUCCEEDED AND $a.EndTime >= WORKFLOWSTARTTIME -- so' }] }),
      noting('unknown', { after: [{ task: 'a', if: '$$none > 1' }] }),
      noting('both', { after: ['yes', 'unknown'] }),
      noting('either', { after: ['yes', 'both'], join: 'any' }),
      noting('declined', { after: ['either'], when: '$a.SuccessRows > 1' }),
    ],
  });

  expect(await bench.trail()).toEqual(['a', 'yes', 'either']);
  expect(run).toMatchObject({ status: 'SUCCEEDED', states: { both: 'SKIPPED', declined: 'SKIPPED' } });
  expect(run.links.filter(({ from }) => from === 'a')).toMatchObject([
    { to: 'yes', value: 'TRUE', held: true },
    { to: 'unknown', value: 'NULL', held: false },
  ]);
});

test('a condition that cannot be evaluated fails the run', async () => {
  const run = await bench.run({
    tasks: [noting('a'), noting('b', { after: [{ task: 'a', if: '1 / $a.FailedRows > 0' }] })],
  });
  expect(run).toMatchObject({ status: 'FAILED', reason: expect.stringContaining('link from "a" to "b"') });
});

test('a link on started holds while its task runs', async () => {
  let release = () => {};
  const scripts = { wait: () => new Promise<void>((resolve) => (release = resolve)), release: () => release() };
  const tasks = [
    { name: 'a', script: 'wait' },
    noting('b', { after: [{ task: 'a', on: 'started' }] }),
    { name: 'c', script: 'release', after: ['b'] },
  ];
  expect(await bench.run({ tasks }, { scripts })).toMatchObject({ status: 'SUCCEEDED' });
});

test('a link on started does not hold for a task that fails before it starts', async () => {
  const tasks = [
    noting('a', { when: '1 / 0 = 1' }),
    noting('b', { after: [{ task: 'a', on: 'started' }] }),
    noting('c', { after: [{ task: 'a', on: 'failure' }] }),
  ];
  const run = await bench.run({ tasks });
  expect(run.tasks.map(({ status }) => status)).toEqual(['FAILED', 'SKIPPED', 'SUCCEEDED']);
});

test('no more tasks run at once than maxConcurrent', async () => {
  let [running, most] = [0, 0];
  async function work() {
    most = Math.max(most, ++running);
    await until('three have run at once', () => most >= 3);
    await bench.target.sql('select');
    running--;
  }

  const tasks = Array.from({ length: 9 }, (_, n) => ({ name: `t${n}`, script: 'work' }));
  await bench.run({ maxConcurrent: 3, tasks }, { scripts: { work } });
  expect(most).toBe(3);
});

test('a before script skips a task, or postpones it and frees its slot', async () => {
  const scripts = { no: () => 'skip', afterOther: async () => (await bench.trail()).length > 0 || { later: '5ms' } };
  const tasks = [noting('late', { before: 'afterOther' }), noting('never', { before: 'no' }), noting('other')];

  await bench.run({ maxConcurrent: 1, tasks }, { scripts });
  expect(await bench.trail()).toEqual(['other', 'late']);
});

test('a task is tried again until its attempts are spent', async () => {
  const retry = { attempts: 3, delays: ['1ms'] };
  const run = await bench.run({
    tasks: [{ name: 'third', sql: "select 1 / (nextval('tries') / 3)", retry }, failing('never', { retry })],
  });

  expect(run.task('third')).toMatchObject({ status: 'SUCCEEDED', tries: 3, errorCode: undefined });
  expect(run.task('never')).toMatchObject({ status: 'FAILED', tries: 3, errorCode: '22012' });
});

test('failWorkflow cancels the statements that are running', async () => {
  const scripts = { sleeping: () => until('the other task sleeps', sleepers).then(() => true) };
  const tasks = [
    SLEEPER,
    failing('bad', { before: 'sleeping', failWorkflow: true }),
    noting('next', { after: ['sleeper'] }),
  ];

  const { states } = await bench.run({ tasks }, { scripts });
  expect(states).toEqual({ sleeper: 'ABORTED', bad: 'FAILED', next: 'SKIPPED' });
  expect(await sleepers()).toBe(0);
});

test('a timeout fails a statement, a script and an inner workflow', async () => {
  const run = await bench.run(
    { timeout: '300ms', tasks: [SLEEPER, { name: 'hang', script: 'hang' }, { name: 'inner', workflow: 'inner' }] },
    {
      scripts: { hang: () => new Promise(() => {}) },
      files: { 'workflows/i.yaml': { workflow: 'inner', tasks: [SLEEPER] } },
    },
  );

  expect(run.tasks.map(({ errorCode }) => errorCode)).toEqual(['57014', '57014', '57014']);
  expect(await sleepers()).toBe(0);
});

test('a run that begins at a task runs what follows from it, and nothing else', async () => {
  const tasks = [noting('a'), noting('other'), noting('b', { after: ['a'] }), noting('c', { after: ['b', 'other'] })];
  await (await bench.define({ tasks })).run({ from: 'b' });
  expect(await bench.trail()).toEqual(['b', 'c']);
});

test('a persistent variable keeps what the last successful run assigned, even if runs start together', async () => {
  const workflow = await bench.define({
    variables: { count: { default: 0, persistent: true }, divisor: 1 },
    tasks: [
      { name: 'next', sql: 'select :count::int + 1 as n', params: { count: '$$count' } },
      { name: 'keep', assign: { count: '$next.Result.n' }, after: ['next'] },
      {
        name: 'note',
        sql: 'insert into trail (what) values (:n)',
        params: { n: '$$count / $$divisor' },
        after: ['keep'],
      },
    ],
  });

  await Promise.all([workflow.run(), workflow.run()]);
  expect(await workflow.run({ set: { divisor: '0' } })).toMatchObject({ status: 'FAILED' });
  await workflow.run();
  expect(await bench.trail()).toEqual(['1', '2', '3']);

  await expect(workflow.run({ set: { divisr: '1' } })).rejects.toThrow('Did you mean "divisor"?');
  await expect(workflow.run({ set: { divisor: 'many' } })).rejects.toThrow('The variable "divisor"');
});

test('a resumed run does not take a persistent variable back from a later run', async () => {
  const workflow = await bench.define({
    variables: { position: { default: 0, persistent: true }, next: 0 },
    tasks: [
      { name: 'note', sql: 'insert into trail (what) values (:n)', params: { n: '$$position' } },
      { name: 'keep', assign: { position: '$$next' }, after: ['note'] },
      { name: 'failFirst', sql: 'select 1 / (count(*) - 1) from trail', after: ['keep'] },
    ],
  });

  const failed = await workflow.run({ set: { next: '1' } });
  expect(failed.status).toBe('FAILED');
  await workflow.run({ set: { next: '2' } });
  expect(await workflow.resume(failed.id)).toMatchObject({ status: 'SUCCEEDED' });

  await workflow.run();
  expect(await bench.trail()).toEqual(['0', '0', '2']);
});

test('a statement that Postgres cannot parse fails its task', async () => {
  expect((await bench.run({ tasks: [{ name: 'typo', sql: 'selct 1' }] })).states).toEqual({ typo: 'FAILED' });
});

test('a result is read by its types, even one that an earlier task has made', async () => {
  const run = await bench.run({
    tasks: [
      { name: 'make', sql: "create type mood as enum ('calm', 'keen')" },
      { name: 'read', sql: "select '{calm,keen}'::mood[] as moods, 2.50 as n, row(1) as other", after: ['make'] },
      noting('after', {
        after: [{ task: 'read', if: "$read.Result.moods[2] = 'keen' AND $read.Result.n & '' = '2.5'" }],
      }),
    ],
  });
  expect(run.states).toEqual({ make: 'SUCCEEDED', read: 'SUCCEEDED', after: 'SUCCEEDED' });
});
