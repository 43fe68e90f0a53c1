import { expect, test } from 'vitest';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { gate, NOTE, useJobs } from '../origins/messages/jobs-site.js';
import { times } from '../pipeline/support.js';
import { runToTheEnd } from '../support/run-type.js';
import { until } from '../support/wait.js';

const site = useJobs();

test('the next batch starts its calls while the last calls of the one before are under way', async () => {
  const slow = gate();
  const called: string[] = [];
  const scripts = {
    async ask({ what }) {
      called.push(what);
      if (what === '9' || what === '10') await slow.pass();
    },
  };
  const steps = [{ name: 'ask', script: 'ask', params: { what: 'what' }, concurrency: 4 }, NOTE];
  const subject = await site.subject({ steps, concurrency: 1 }, { scripts });
  const jobs = times(20, (n) => subject.job({ what: `${n}` }));
  const runner = new TypeRunner(site.db, subject.type, { hasMore: () => true });

  const settlements = await runner.run(jobs.slice(0, 10));
  expect(settlements.slice(-3).map(({ kind }) => kind)).toEqual(['succeeded', 'postponed', 'postponed']);

  const running = runToTheEnd(runner, jobs.slice(8));
  await until('all have called', () => called.length === 20);
  slow.open();
  await running;

  expect(called).toEqual(times(20, String));
  expect(await subject.trail()).toEqual(times(20, String));
});
