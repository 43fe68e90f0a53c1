import { expect, test } from 'vitest';
import { freeRuns } from '../../src/store/workflows/runs.js';
import { until } from '../support/wait.js';
import { JOINED, noting, useWorkbench } from './support.js';

const bench = useWorkbench('create table gate (closed boolean)');
const WAITS = 'select pg_sleep(60) from gate';

async function closeGate(): Promise<void> {
  await bench.target.sql('insert into gate values (true)');
}

async function sleepers(): Promise<number> {
  const text = `select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`;
  return (await bench.target.rows(text)).length;
}

test('a cancelled run aborts its tasks and inner runs, and a resume repeats only what did not commit', async () => {
  await closeGate();
  const { admin, finish, resume } = await bench.define(
    {
      tasks: [
        noting('kept'),
        noting('pending', { ...JOINED, after: ['kept'] }),
        { name: 'inner', workflow: 'other', after: ['pending'] },
        noting('last', { after: ['inner'] }),
      ],
    },
    { files: { 'workflows/other.yaml': { workflow: 'other', tasks: [{ name: 'slow', sql: WAITS }] } } },
  );
  const { id } = await admin('startRun', { workflow: 'w', reserved: true });
  const ending = finish({ id });

  const innerId = await until('the inner task is on record', async () => {
    const inner = (await admin('showRun', { id })).tasks.find(({ status }) => status === 'STARTED')?.innerRunId;
    return inner && (await admin('showRun', { id: inner })).tasks[0]?.status === 'STARTED' && inner;
  });
  await until('it sleeps', sleepers);
  await expect(admin('cancelRun', { id: innerId })).rejects.toThrow(`part of run ${id}`);
  await admin('cancelRun', { id });

  const run = await ending;
  expect(run).toMatchObject({ status: 'FAILED', reason: expect.stringContaining('Cancelled by') });
  expect(run.states).toEqual({ kept: 'SUCCEEDED', pending: 'SUCCEEDED', inner: 'ABORTED', last: 'SKIPPED' });
  expect(run.task('pending')?.rolledBack).toBe(true);
  expect((await admin('showRun', { id: innerId })).tasks).toMatchObject([{ status: 'ABORTED' }]);
  await until('its statement has ended', async () => (await sleepers()) === 0);
  expect(await bench.trail()).toEqual(['kept']);
  await expect(admin('cancelRun', { id })).rejects.toThrow('has ended already');

  await bench.target.sql('delete from gate');
  expect((await resume(id)).status).toBe('SUCCEEDED');
  expect(await bench.trail()).toEqual(['kept', 'pending', 'last']);
});

test('a sequential job with no schedule is started, cancelled and resumed with no step done twice', async () => {
  await closeGate();
  const job = { type: 'job', commit: 'step', steps: [noting('first'), { name: 'slow', sql: WAITS }, noting('last')] };
  const { admin, finish, resume } = await bench.define({ tasks: [noting('a')] }, { files: { 'types/job.yaml': job } });

  const { id } = await admin('startRun', { workflow: 'job', reserved: true });
  const ending = finish({ id });
  await until('it sleeps', sleepers);
  await admin('cancelRun', { id });
  expect((await ending).status).toBe('FAILED');
  expect(await bench.trail()).toEqual(['first']);

  await bench.target.sql('delete from gate');
  expect((await resume(id)).status).toBe('SUCCEEDED');
  expect(await bench.trail()).toEqual(['first', 'last']);
});

test('a disabled workflow starts neither by request, nor from its queue of runs, nor by another', async () => {
  const other = { workflow: 'other', schedule: '0 3 * * *', tasks: [noting('inner')] };
  const { admin, run } = await bench.define(
    { tasks: [{ name: 'call', workflow: 'other' }] },
    { files: { 'workflows/other.yaml': other } },
  );
  const described = async () => (await admin('describeWorkflows')).workflows.find(({ name }) => name === 'other');
  expect(await described()).toMatchObject({ lastRun: null, nextAt: expect.stringContaining('T03:00:00') });

  const { id } = await admin('startRun', { workflow: 'other' });
  await admin('disable', { type: 'other' });
  await expect(admin('startRun', { workflow: 'other' })).rejects.toThrow('is disabled');
  expect((await freeRuns(bench.db, ['other'])).size).toBe(0);
  expect((await run()).reason).toContain('"other" is disabled');
  expect(await described()).toMatchObject({ enabled: false, nextAt: null, lastRun: { id, status: 'WAITING' } });

  await admin('enable', { type: 'other' });
  expect((await freeRuns(bench.db, ['other'])).get('other')).toBe(id);
});

test('each skipped task says what skipped it', async () => {
  const { run } = await bench.define({
    tasks: [noting('a'), noting('b', { after: ['a'], when: '1 = 2' }), noting('c', { after: ['b'] })],
  });

  expect((await run({ from: 'b' })).tasks.map(({ skipReason }) => skipReason)).toEqual([
    'The run began at b',
    'Its when was not true: 1 = 2',
    'A link to it did not hold',
  ]);
});
