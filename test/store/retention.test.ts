import { expect, test } from 'vitest';
import { storeJobs } from '../../src/origins/messages/store-jobs.js';
import { withLease } from '../../src/store/lease.js';
import { purgeExpired } from '../../src/store/retention.js';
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
