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

  await t.runWithRetry();
  expect(await t.trail()).toEqual(['a', '2']);
});

test('a hint does not make a write of an update that found no row, so a retry runs it again', async () => {
  const mark = { name: 'mark', sql: "/*+ SeqScan(TRAIL) */ update TRAIL set what = 'marked' where what = 'late'" };
  const t = await site.subject({
    commit: 'step',
    steps: [
      { ...mark, on: { zero: { then: 'continue', log: false } } },
      { ...NOTE, when: FLAKY },
    ],
  });

  await t.runWithRetry(() => site.database.sql(`insert into ${t.type.name} (what) values ('late')`));
  expect(await t.trail()).toEqual(['marked', 'a']);
});
