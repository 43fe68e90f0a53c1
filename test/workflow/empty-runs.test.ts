import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/postgres/database.js';
import { addScheduledRun } from '../../src/store/workflows/schedules.js';
import { createSite } from '../support/site.js';
import { eventually } from '../worker/trail-site.js';

test('a scheduled type leaves a run, a load and a log line only when it has found rows', async () => {
  const site = await createSite({
    broker: 'bullmq',
    schema: 'create table inbox (n int primary key); create table done (n int)',
    types: [
      {
        type: 'poll',
        schedule: '0 0 1 1 *',
        source: { table: 'inbox', afterRow: 'delete', fields: { n: 'integer' } },
        steps: [{ name: 'save', insert: 'done', set: { n: 'n' } }],
      },
    ],
  });
  onTestFinished(() => site.remove());
  const worker = await site.startWorker();
  const db = openDatabase(site.database.url, { schema: 'rowgate', connections: 1 });
  onTestFinished(() => db.close());
  const addRun = () => db.transaction((transaction) => addScheduledRun(transaction, 'poll'));
  const left = () =>
    site.rows(`select (select string_agg(status, ',' order by id) from rowgate.workflow_runs),
      (select count(*)::text from rowgate.load_records)`);

  await addRun();
  await eventually(left).toEqual([[null, '0']]);

  await site.sql('insert into inbox values (1)');
  await addRun();
  await eventually(() => worker.output).toContain('A run has succeeded');
  expect(worker.output.match(/A run has/g)).toHaveLength(1);
  expect(await left()).toEqual([['SUCCEEDED', '1']]);

  await site.sql(`update rowgate.workflow_runs set status = 'FAILED'`);
  await addRun();
  await eventually(() => worker.output.match(/A run has/g)).toHaveLength(2);
  expect(await left()).toEqual([['FAILED,SUCCEEDED', '2']]);
});
