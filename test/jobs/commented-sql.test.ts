import { expect, test } from 'vitest';
import { FLAKY, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();

/** It writes, and yet its row count is zero. */
const ADD = {
  name: 'add',
  sql: `/* Add it. */ with added as (insert into TRAIL (what) values (:what)) delete from TRAIL where false`,
  params: { what: 'what' },
};

test('a comment does not hide a write from a rollback', async () => {
  const t = await site.subject({ steps: [{ ...ADD, on: { zero: { log: true } } }] });

  expect(await t.run(t.job({ what: 'a' }), t.job({ what: 'b' }))).toEqual(['dead', 'dead']);
  expect(await t.trail()).toEqual([]);
});

test('in a retry, a commented write is not repeated and a commented query runs afresh', async () => {
  const ask = { name: 'ask', sql: '/* Before the update. */ select :n::int as n', params: { n: '$message.attempt' } };
  const t = await site.subject({
    commit: 'step',
    steps: [ADD, ask, { ...NOTE, set: { what: '$ask.n' }, when: FLAKY }],
  });

  await t.run(t.job({ what: 'a', fails: 1 }));
  await t.skipAhead();
  await t.run(t.job({ what: 'a', fails: 1 }));
  expect(await t.trail()).toEqual(['a', '2']);
});
