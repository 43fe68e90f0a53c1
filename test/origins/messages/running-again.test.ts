import { expect, test } from 'vitest';
import { storeJobs } from '../../../src/origins/messages/store-jobs.js';
import { FLAKY, gate, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();

const FIRST = { name: 'first', insert: 'TRAIL', set: { what: 'UUID()' }, on: { one: { transaction: 'commit' } } };
const SECOND = { name: 'second', insert: 'TRAIL', set: { what: '$first.what' }, when: FLAKY };
const CALL = { sql: 'call TRAIL_add(:what)', params: { what: 'what' } };

test('attempts are counted in Postgres, and the last makes a dead letter', async () => {
  const t = await site.subject();
  const kinds: string[] = [];

  for (let delivery = 0; delivery < 4; delivery++) {
    kinds.push(...(await t.run(t.job({ what: 'a', fails: 9 }))));
    await t.skipAhead();
  }
  expect(kinds).toEqual(['retry', 'retry', 'dead', 'duplicate']);
  expect(await t.statuses()).toEqual(['a dead 3']);
});

test('copies of a message that is retrying spend none of its attempts', async () => {
  const t = await site.subject();
  for (let copy = 0; copy < 4; copy++) expect(await t.run(t.job({ what: 'a', fails: 9 }))).toEqual(['retry']);

  expect(await t.statuses()).toEqual(['a retrying 1']);
});

test('a redelivery in the batch of its lost original is not acknowledged while the message must come again', async () => {
  const t = await site.subject();
  const body = { what: 'a', fails: 1 };

  expect(await t.run(t.job(body, { isLost: true }), t.job(body, { redelivered: true }))).toEqual(['retry', 'retry']);
});

test('a retry does not repeat a committed write, which gives its recorded result', async () => {
  const t = await site.subject({ steps: [FIRST, SECOND] });
  await t.run(t.job({ what: 'a', fails: 1 }));
  const [committed] = await t.trail();

  await t.skipAhead();
  await t.run(t.job({ what: 'a', fails: 1 }));
  expect(await t.trail()).toEqual([committed, committed]);
  expect(await t.own('journal', 'key')).toEqual([]);
});

test.each([
  ['seek through a view', { seek: 'TRAIL_view', match: { what: 'what' } }, { insert: 'TRAIL', set: { what: 'what' } }],
  ['seek before a procedure', { seek: 'TRAIL', match: { what: 'what' } }, CALL],
  ['query before a procedure', { sql: 'select n from TRAIL' }, CALL],
])('a %s does not find the row that its own message committed', async (_, look, add) => {
  const steps = [
    { name: 'look', ...look, on: { one: { log: 'It is there already' } } },
    { name: 'add', ...add },
    { ...NOTE, set: { what: "'last'" }, when: FLAKY },
  ];
  const t = await site.subject({ commit: 'step', steps });
  const { name } = t.type;
  await site.database.sql(`create view ${name}_view as select * from ${name};
    create procedure ${name}_add(text) language sql as 'insert into ${name} (what) values ($1)'`);

  await t.run(t.job({ what: 'a', fails: 1 }));
  await t.skipAhead();
  expect(await t.run(t.job({ what: 'a', fails: 1 }))).toEqual(['succeeded']);
  expect(await t.trail()).toEqual(['a', 'last']);
});

test('rows that have finished do not run again', async () => {
  const t = await site.subject();
  const rows = [{ what: 'a' }, { what: 'b', fails: 1 }, { what: 'c' }];
  await t.run(t.job(rows));
  await t.skipAhead();
  await t.run(t.job(rows));

  expect(await t.trail()).toEqual(['a', 'b', 'c']);
});

test('a message whose committed step has left the definition is a dead letter that says so', async () => {
  const t = await site.subject({ steps: [FIRST, SECOND] });
  await t.run(t.job({ what: 'a', fails: 1 }));
  await t.skipAhead();

  const changed = site.redefine(t.type.name, {});
  expect(await changed.run(changed.job({ what: 'a', fails: 1 }))).toEqual(['dead']);
  expect(await t.own('dead_letters', 'reason')).toEqual([expect.stringContaining('first')]);
});

test('two workers that hold a message which commits in mid-flow make each write once', async () => {
  const steps = ['a', 'b', 'c'].flatMap((name) => [
    { name: `before_${name}`, script: 'pause' },
    { name, insert: 'TRAIL', set: { what: `what & '${name}'` } },
  ]);
  const t = await site.subject({ commit: 'step', steps }, { scripts: { pause: async () => {} } });
  const ids = Array.from({ length: 8 }, (_, n) => `m${n}`);

  await Promise.all([1, 2, 3].map(() => t.run(...ids.map((what) => t.job({ what })))));
  expect((await t.trail()).sort()).toEqual(ids.flatMap((id) => [`${id}a`, `${id}b`, `${id}c`]));
});

test('a message with no id whose worker is lost after a commit in mid-flow goes on from Postgres', async () => {
  const { pass, reached, open } = gate();
  const t = await site.subject({ steps: [FIRST, { name: 'wait', script: 'pass' }, SECOND] }, { scripts: { pass } });

  const running = t.run(t.job({ what: 'a' }, { id: undefined }));
  await reached;
  await site.database.sql(`select pg_terminate_backend(pid, 5000) from pg_stat_activity
    where datname = current_database() and state = 'idle in transaction'`);
  open();
  await expect(running).rejects.toThrow();

  await t.drain();
  const trail = await t.trail();
  expect(trail).toEqual([trail[0], trail[0]]);
});

test('of a batch that times out, only the slow message spends an attempt', async () => {
  const slow = { name: 'slow', sql: 'select pg_sleep(:seconds)', params: { seconds: 'fails' } };
  const t = await site.subject({ timeout: '1500ms', steps: [NOTE, slow] });

  const kinds = await t.run(t.job({ what: 'a' }), t.job({ what: 'b', fails: 60 }), t.job({ what: 'c' }));
  expect(kinds).toEqual(['succeeded', 'retry', 'succeeded']);
  expect(await t.trail()).toEqual(['a', 'c']);
});

test('a constraint that fails only at the commit fails only its own message', async () => {
  const t = await site.subject({ steps: [{ name: 'call', sql: 'call add_late(:what)', params: { what: 'what' } }] });
  await site.database.sql(`
    create table late (what text unique deferrable initially deferred); insert into late values ('b');
    create procedure add_late(text) language sql as 'insert into late values ($1)'`);

  expect(await t.run(...['a', 'b', 'c'].map((what) => t.job({ what })))).toEqual(['succeeded', 'dead', 'succeeded']);
});

test('a message that breaks its transaction outside any step does not hold up its type', async () => {
  const t = await site.subject({ steps: [{ name: 'tell', publish: 'other', queue: 'other', body: { what: 'what' } }] });
  await site.database.sql("alter table rowgate.outbox add check (position('broken' in body) = 0)");

  const kinds = await t.run(...['a', 'broken', 'c'].map((what) => t.job({ what })));
  expect(kinds).toEqual(['succeeded', 'retry', 'succeeded']);
  expect(await t.own('errors', 'code')).toEqual(['23514']);
});

test('a stored message is left to its worker for a while, and then only its next worker can run it', async () => {
  const t = await site.subject();
  await storeJobs(site.db, t.type, [t.job({ what: 'a' })]);

  const stale = await t.take();
  expect(await t.take()).toEqual([]);
  await t.skipAhead();
  const fresh = await t.take();

  expect([...stale, ...fresh].map((job) => job.incoming.redelivered)).toEqual([false, true]);
  expect([await t.run(...stale), await t.run(...fresh)]).toEqual([['duplicate'], ['succeeded']]);
});

test.each([
  [
    'a trigger',
    { insert: 'TRAIL_parent', set: { what: "'b'" } },
    `create function TRAIL_clear() returns trigger language plpgsql as 'begin delete from TRAIL_child; return new; end';
     create trigger clear after insert on TRAIL_parent for each row execute function TRAIL_clear()`,
  ],
  ['a cascade', { delete: 'TRAIL_parent', match: { what: 'what' } }, ''],
])('a seek still finds the row that its own message removed through %s', async (_, write, setUp) => {
  const steps = [
    { name: 'look', seek: 'TRAIL_child', match: { what: 'what' }, on: { zero: { log: 'It has gone' } } },
    { name: 'write', ...write },
    { ...NOTE, when: FLAKY },
  ];
  const t = await site.subject({ commit: 'step', steps });
  const schema = `create table TRAIL_parent (what text primary key);
    create table TRAIL_child (what text references TRAIL_parent on delete cascade);
    insert into TRAIL_parent values ('a'); insert into TRAIL_child values ('a'); ${setUp}`;
  await site.database.sql(schema.replaceAll('TRAIL', t.type.name));

  expect(await t.run(t.job({ what: 'a', fails: 1 }))).toEqual(['retry']);
  await t.skipAhead();
  expect(await t.run(t.job({ what: 'a', fails: 1 }))).toEqual(['succeeded']);
});
