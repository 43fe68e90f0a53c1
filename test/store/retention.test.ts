import { expect, test } from 'vitest';
import { storeJobs } from '../../src/origins/messages/store-jobs.js';
import { withLease } from '../../src/store/lease.js';
import { expireRecords } from '../../src/store/messages/expiry.js';
import { pauseAfter, purgeExpired } from '../../src/store/retention.js';
import { NOTE, type Subject, useJobs } from '../origins/messages/jobs-site.js';

const site = useJobs();

async function age({ type }: Subject, days: number): Promise<void> {
  await site.database.sql(
    `with errors as (update rowgate.error_log set logged_at = logged_at - $2 * interval '1 day' where type = $1)
     update rowgate.message_records set updated_at = updated_at - $2 * interval '1 day' where type = $1`,
    [type.name, days],
  );
}

test('what is resolved goes once it is past the retention, with its errors, and nothing else does', async () => {
  const t = await site.subject();
  await t.run(t.job({ what: 'done', fails: 1 }));
  await t.skipAhead();
  await t.run(t.job({ what: 'done', fails: 1 }), t.job({ what: 'bad' }), t.job({ what: 'later', fails: 1 }));
  await storeJobs(site.db, t.type, [t.job({ what: 'stored' })]);
  await site.database.sql(
    `insert into rowgate.error_log (type, key, severity, message) values ($1, 'done', 'error', ''), ($1, null, 'error', '')`,
    [t.type.name],
  );

  await age(t, 6);
  expect(await purgeExpired(site.db, [t.type])).toBe(0);
  await age(t, 2);
  await purgeExpired(site.db, [t.type]);

  expect(await t.own('messages', 'message_id')).toEqual(['bad', 'later', 'stored']);
  expect(await t.own('errors', 'message_id')).toEqual(['bad']);
  expect(await t.own('rejected_rows', 'message_id')).toEqual(['bad']);
});

test('a message that succeeded stays while it has a rejected row', async () => {
  const t = await site.subject({ steps: [{ ...NOTE, on: { failure: { endJob: 'success', log: true } } }] });
  await t.run(t.job({ what: 'bad' }));
  await age(t, 8);
  await purgeExpired(site.db, [t.type]);

  expect([await t.statuses(), await t.own('rejected_rows', 'row_number')]).toEqual([['bad succeeded 1'], ['1']]);
});

test('many records go in several transactions, and none if the retention is for ever or another worker is at it', async () => {
  const t = await site.subject();
  await t.run(...Array.from({ length: 2500 }, (_, n) => t.job({ what: `m${n}` })));
  await age(t, 10_000);
  await site.database.sql(`
    create table pieces (transaction xid8);
    create function note_piece() returns trigger language plpgsql as
      'begin insert into pieces values (pg_current_xact_id()); return null; end';
    create trigger note after delete on rowgate.message_records execute function note_piece()`);

  expect(await purgeExpired(site.db, [site.redefine(t.type.name, { retention: 'forever' }).type])).toBe(0);
  await withLease(site.db, 'retention', async () => expect(await purgeExpired(site.db, [t.type])).toBe(0));

  expect(await purgeExpired(site.db, [t.type])).toBe(2500);
  expect(await site.database.rows('select count(distinct transaction) from pieces')).toEqual([['3']]);
});

test('a batch begins where the last ended, and says how long its records took to come', async () => {
  const t = await site.subject();
  await t.run(...['1', '2', '3', '4', '5'].map((what) => t.job({ what })));
  const setDays = (days: string) =>
    site.database.sql(
      `update rowgate.message_records set updated_at = timestamptz '2020-01-10 00:00:00.000001Z' + ${days} * interval '24 h'
       where type = $1`,
      [t.type.name],
    );
  const batch = { type: t.type.name, ageMs: 1000, limit: 3 };

  await setDays('key::int');
  const first = await expireRecords(site.db, { ...batch, from: undefined });
  expect(first).toMatchObject({ count: 3, spanMs: 2 * 86_400_000 });

  await setDays('(key::int - 2)');
  await expireRecords(site.db, { ...batch, from: first.last });
  expect(await t.own('messages', 'message_id')).toEqual(['4']);
});

test.each([
  ['came slowly, it pauses for half a second', 60_000, 1, 500],
  ['came quickly, it goes ten times as fast', 1000, 1, 100],
  ['came quickly, it makes up for the turns of other types', 1000, 4, 25],
  ['came all at once, it still leaves most of the time to messages', 0, 1, 20],
])('where old records %s', (_, spanMs, types, pauseMs) => {
  expect(pauseAfter({ count: 1000, spanMs }, 5, types)).toBe(pauseMs);
});

test('the backlog of one type does not keep the others waiting', async () => {
  const [large, small] = [await site.subject(), await site.subject()];
  await large.run(...Array.from({ length: 2500 }, (_, n) => large.job({ what: `m${n}` })));
  await small.run(small.job({ what: 'one' }));
  await Promise.all([age(large, 8), age(small, 8)]);
  await site.database.sql(`
    create table turns (n serial, type text);
    create function note_turn() returns trigger language plpgsql as
      'begin insert into turns (type) select distinct type from gone; return null; end';
    create trigger turn after delete on rowgate.message_records referencing old table as gone execute function note_turn()`);

  expect(await purgeExpired(site.db, [large.type, small.type], undefined, 0)).toBe(2501);
  expect((await site.database.rows('select type from turns order by n')).flat()).toEqual(
    [large, small, large, large].map(({ type }) => type.name),
  );
});
