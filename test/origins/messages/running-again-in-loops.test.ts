import { expect, test } from 'vitest';
import { FLAKY, NOTE, type Subject, useJobs } from './jobs-site.js';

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

test('a write that its "when" let run only in a later pass is not repeated', async () => {
  const trail = await trailAfterRetry([
    NOTE,
    { name: 'second', insert: 'TRAIL', set: { what: "'second'" }, when: '$note.n = 2' },
    { ...GATE, name: 'back', when: "IF($note.n < 2, GOTOSTEP('note'), FALSE)" },
  ]);
  expect(trail).toEqual(['a', 'a', 'second']);
});

test('a write that failed in one pass and committed in the next is not repeated', async () => {
  let calls = 0;
  const steps = [
    { name: 'fetch', script: 'fetch' },
    { ...NOTE, set: { what: '$fetch.value' }, on: { failure: { goto: 'fetch', log: false } } },
  ];
  expect(await trailAfterRetry(steps, { fetch: () => (calls++ === 0 ? 'bad' : 'good') })).toEqual(['good']);
});

test('a write that was undone in one pass and committed in the next is not repeated', async () => {
  let calls = 0;
  const on = { zero: { goto: 'note', transaction: 'rollback' }, one: { transaction: 'commit' } };
  const steps = [NOTE, { name: 'confirm', script: 'confirm', on }];
  expect(await trailAfterRetry(steps, { confirm: () => (calls++ === 0 ? null : true) }, 'row')).toEqual(['a']);
});

test('an update that logged a miss in one pass and committed in the next is not repeated', async () => {
  const on = { zero: { log: true, goto: 'wait' }, one: { goto: 'gate' } };
  const mark = { name: 'mark', update: 'TRAIL', match: { n: '1' }, set: { what: "$target.what & '!'" }, on };
  const steps = [mark, { name: 'wait', script: 'arrive', on: { one: { goto: 'mark' } } }, GATE];
  const arrive = async () => (await site.database.sql(`insert into ${t.type.name} values (1, 'a')`)) && true;
  const t: Subject = await site.subject({ commit: 'step', loops: { max: 9 }, steps }, { scripts: { arrive } });

  expect(await t.run(t.job({ what: 'a', fails: 1 }))).toEqual(['retry']);
  await t.skipAhead();
  await t.run(t.job({ what: 'a', fails: 1 }));
  expect(await t.trail()).toEqual(['a!']);
});

const LINES = { fields: { what: 'text', lines: { list: 'text' }, fails: 'integer' } };
const MISSING = { zero: { log: true, then: 'nextItem' } };

/** What the steps leave for the lines `a` and `b`, when `a` reaches the table only between two attempts. */
async function trailAfterMending(steps: object[]): Promise<unknown[]> {
  const each = { name: 'each', forEach: 'lines', steps };
  const t = await site.subject({ commit: 'step', source: LINES, steps: [each, GATE] });
  const body = { what: 'm', lines: ['a', 'b'], fails: 1 };
  await site.database.sql(`create table ${t.type.name}_other (what text); insert into ${t.type.name} values (8, 'b')`);

  expect(await t.run(t.job(body))).toEqual(['retry']);
  await site.database.sql(`insert into ${t.type.name} values (9, 'a')`);
  await t.skipAhead();
  expect(await t.run(t.job(body))).toEqual(['succeeded']);
  return [
    ...(await t.trail()),
    ...(await site.database.rows(`select what from ${t.type.name}_other order by 1`)).flat(),
  ];
}

test('an update that logged a miss runs again, though it committed for a later element', async () => {
  const mark = { name: 'mark', update: 'TRAIL', match: { what: 'item' }, set: { what: "item & '!'" }, on: MISSING };
  expect(await trailAfterMending([mark])).toEqual(['b!', 'a!']);
});

test('a seek runs again if only another element, which skipped it, committed a write that reads it', async () => {
  const steps = [
    { name: 'look', seek: 'TRAIL', match: { what: 'item' }, when: "item = 'a'", on: MISSING },
    { name: 'add', insert: 'TRAIL_other', set: { what: 'item & $look.n' } },
  ];
  expect(await trailAfterMending(steps)).toEqual(['b', 'a', 'a9', 'b']);
});
