import { expect, test } from 'vitest';
import { FLAKY, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();

const GATE = { name: 'gate', seek: 'TRAIL', match: { what: 'what' }, limit: 1, when: FLAKY };

/** What the steps leave, when a retry follows them and takes the row through them again. */
async function trailAfterRetry(steps: object[], scripts = {}, commit = 'step'): Promise<unknown[]> {
  const t = await site.subject({ commit, loops: { max: 9 }, steps: [...steps, GATE] }, { scripts });

  expect(await t.run(t.job({ what: 'a', fails: 1 }))).toEqual(['retry']);
  await t.skipAhead();
  expect(await t.run(t.job({ what: 'a', fails: 1 }))).toEqual(['succeeded']);
  return t.trail();
}

test('a write that its "when" let run only in a later lap is not repeated', async () => {
  const trail = await trailAfterRetry([
    NOTE,
    { name: 'second', insert: 'TRAIL', set: { what: "'second'" }, when: '$note.n = 2' },
    { ...GATE, name: 'back', when: "IF($note.n < 2, GOTOSTEP('note'), FALSE)" },
  ]);
  expect(trail).toEqual(['a', 'a', 'second']);
});

test('a write that failed in one lap and committed in the next is not repeated', async () => {
  let calls = 0;
  const steps = [
    { name: 'fetch', script: 'fetch' },
    { ...NOTE, set: { what: '$fetch.value' }, on: { failure: { goto: 'fetch', log: false } } },
  ];
  expect(await trailAfterRetry(steps, { fetch: () => (calls++ === 0 ? 'bad' : 'good') })).toEqual(['good']);
});

test('a write that was undone in one lap and committed in the next is not repeated', async () => {
  let calls = 0;
  const on = { zero: { goto: 'note', transaction: 'rollback' }, one: { transaction: 'commit' } };
  const steps = [NOTE, { name: 'confirm', script: 'confirm', on }];
  expect(await trailAfterRetry(steps, { confirm: () => (calls++ === 0 ? null : true) }, 'row')).toEqual(['a']);
});
