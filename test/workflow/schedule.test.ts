import { expect, test } from 'vitest';
import { purgeRuns } from '../../src/store/workflows/runs.js';
import { addScheduledRun, cronSchedule, fireIfDue } from '../../src/store/workflows/schedules.js';
import { failing, noting, useWorkbench } from './support.js';

const bench = useWorkbench();

function firings(pattern: string, after: string, count: number): string[] {
  const schedule = cronSchedule('s', pattern, 'Europe/Berlin');
  let moment = new Date(after);

  return Array.from({ length: count }, () => {
    moment = schedule.next(moment);
    return moment.toISOString().slice(5, 16);
  });
}

test('a time that the clocks skip fires once that day, and so does one that they repeat', () => {
  expect(firings('30 2 * * *', '2027-03-27T00:00Z', 3)).toEqual(['03-27T01:30', '03-28T01:00', '03-29T00:30']);
  expect(firings('30 2 * * *', '2027-10-30T00:00Z', 3)).toEqual(['10-30T00:30', '10-31T00:30', '11-01T01:30']);
});

test('the next time lies ahead from every moment of a repeated hour', () => {
  for (const pattern of ['30 2 * * *', '*/10 * * * *']) {
    const schedule = cronSchedule('s', pattern, 'Europe/Berlin');

    for (let minutes = 0; minutes < 150; minutes += 5) {
      const moment = new Date(Date.UTC(2027, 9, 31, 0, minutes, 1));
      expect(schedule.next(moment).getTime(), `${pattern} at ${minutes}`).toBeGreaterThan(moment.getTime());
    }
  }
  expect(firings('30 2 * * *', '2027-10-31T01:10Z', 1)).toEqual(['11-01T01:30']);
});

test('missed times fire once among many workers, and not while the last run goes on', async () => {
  const schedule = cronSchedule('w', '0 0 1 1 *', 'UTC');
  const ask = () => fireIfDue(bench.db, schedule, (transaction) => addScheduledRun(transaction, 'w'));

  async function runsOnceDue(): Promise<number> {
    await bench.target.sql(`update rowgate.schedules set due_at = now() - interval '3 years'`);
    await Promise.all(Array.from({ length: 6 }, ask));
    return Number(await bench.target.rows('select count(*) from rowgate.workflow_runs'));
  }

  expect(await runsOnceDue()).toBe(0);
  expect(await runsOnceDue()).toBe(1);
  expect(await runsOnceDue()).toBe(1);

  await bench.target.sql(`update rowgate.workflow_runs set status = 'SUCCEEDED', ended_at = now()`);
  expect(await runsOnceDue()).toBe(2);
});

test('old runs are deleted, but not a failure that no success has followed', async () => {
  const good = await bench.define({ tasks: [noting('a')] });
  const bad = await bench.define({ tasks: [failing('a')] });
  await bad.run();
  await good.run();
  const unresolved = await bad.run();

  const purge = () => Promise.all(good.config.workflows.map((workflow) => purgeRuns(bench.db, workflow)));
  await purge();
  expect((await good.admin('listRuns')).runs).toHaveLength(3);

  await bench.target.sql(`update rowgate.workflow_runs set ended_at = ended_at - interval '8 days'`);
  await purge();
  expect((await good.admin('listRuns')).runs).toMatchObject([{ id: unresolved.id }]);
});
