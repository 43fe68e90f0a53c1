import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { Installation } from '../../../src/admin/installation.js';
import { type Admin, createAdmin } from '../../../src/admin/operations.js';
import { type Database, openDatabase } from '../../../src/postgres/database.js';
import type { DeadSelection } from '../../../src/store/dead-letters/dead-selection.js';
import { createDatabase, type TestDatabase } from '../../support/database.js';

let database: TestDatabase;
let db: Database;
let admin: Admin;

beforeAll(async () => {
  database = await createDatabase();
  db = openDatabase(database.url, { schema: 'rowgate' });
  admin = createAdmin({
    database: async () => db,
    config: async () => ({ types: [], workflows: [] }),
  } as unknown as Installation);
  await admin('upgradeSchema');
});

afterAll(async () => {
  await db.close();
  await database.drop();
});

beforeEach(async () => {
  await database.sql(`
    truncate rowgate.message_records, rowgate.rejections, rowgate.journal, rowgate.error_log;
    insert into rowgate.message_records (type, key, status, attempts, updated_at, reason, body) values
      ('order', 'o1', 'dead', 3, now() - interval '3 days', 'No such Product', '{"sku":"100%"}'),
      ('order', 'o2' || chr(31) || '17', 'dead', 1, now() - interval '1 hour', 'Unreadable', '\\xff00'),
      ('payment', 'p1', 'dead', 1, now(), 'No such order', '{}'),
      ('order', 'done', 'succeeded', 1, now(), null, null);
    insert into rowgate.rejections (type, key, data, reason) values ('order', 'o1', '{}', ''), ('payment', 'p1', '{}', '');
    insert into rowgate.journal values ('order', 'o1', 1, '[]');
    insert into rowgate.error_log (type, key, severity, message) values ('order', 'o1', 'error', 'First try')`);
});

test.each<[DeadSelection, string[]]>([
  [{}, ['p1', 'o2', 'o1']],
  [{ type: 'order' }, ['o2', 'o1']],
  [{ ids: ['o2', 'done'] }, ['o2']],
  [{ search: 'product' }, ['o1']],
  [{ search: '%' }, ['o1']],
  [{ search: "' or true --" }, []],
  [{ before: '2h', since: '99999999d' }, ['o1']],
  [{ since: '2h' }, ['p1', 'o2']],
  [{ since: '2000-01-31', type: 'payment' }, ['p1']],
  [{ since: '2999-01-31T08:00:00+01:00' }, []],
])('%j lists %j', async (selection, ids) => {
  const { deadLetters } = await admin('listDead', selection);
  expect(deadLetters.map((letter) => letter.id)).toEqual(ids);
});

test('a limited list says how many there are', async () => {
  expect(await admin('listDead', { limit: 1 })).toMatchObject({ total: 3, deadLetters: [{ id: 'p1' }] });
});

test('a dead letter is shown with its errors, and with its bytes unchanged', async () => {
  expect((await admin('showDead', { type: 'order' })).deadLetters).toMatchObject([
    { body: '/wA=', bodyEncoding: 'base64', errors: [] },
    { body: '{"sku":"100%"}', bodyEncoding: 'utf8', errors: [{ message: 'First try' }] },
  ]);
});

test('a replay takes the oldest, and resets their attempts', async () => {
  expect(await admin('replayDead', { all: true, limit: 2 })).toMatchObject({ replayed: 2 });

  const waiting = `select left(key, 2), attempts from rowgate.message_records where stored order by due_at`;
  expect(await database.rows(waiting)).toEqual([
    ['o1', '0'],
    ['o2', '0'],
  ]);
});

test.each([
  [undefined, 26_000],
  [5000, 5000],
  [7000, 7000],
])('a large replay with the limit %s keeps its order, and is one entry of the audit log', async (limit, count) => {
  await database.sql(`
    insert into rowgate.message_records (type, key, status, attempts, updated_at)
    select 'many', lpad(n::text, 5, '0'), 'dead', 1, now() from generate_series(1, 26000) n`);

  expect(await admin('replayDead', { type: 'many', limit })).toMatchObject({ replayed: count });
  const inPlace = `select count(*) from (
    select key, row_number() over (order by due_at) from rowgate.message_records where stored) due where key::int = row_number`;
  expect(await database.rows(inPlace)).toEqual([[String(count)]]);
  expect((await admin('listReplays')).replays[0]).toMatchObject({ total: count, pending: count });
});

test('discarding erases the body, rejected rows and journal of the chosen ones only', async () => {
  expect(await admin('discardDead', { ids: ['o1'] })).toEqual({ discarded: 1, unlisted: 0 });

  expect(await database.rows("select status, body from rowgate.message_records where key = 'o1'")).toEqual([
    ['discarded', null],
  ]);
  expect(await database.rows('select key from rowgate.rejections union all select key from rowgate.journal')).toEqual([
    ['p1'],
  ]);
});

test.each([{}, { limit: 1 }, { search: '' }, { since: 'lately' }, { since: '' }])(
  'a change chosen by %j is refused',
  async (selection) => {
    await expect(admin('discardDead', selection)).rejects.toMatchObject({ name: 'UsageError' });
    expect((await admin('listDead', {})).total).toBe(3);
  },
);

test('a discard with a rate goes in parts, reports them, and is one entry of the audit log', async () => {
  const { total } = await admin('listDead', {});
  const seen: number[] = [];

  expect(await admin('discardDead', { all: true, rate: 20, onProgress: (done) => seen.push(done) })).toEqual({
    discarded: total,
    unlisted: 0,
  });
  expect([seen[0], seen.at(-1)]).toEqual([2, total]);
  expect(await database.rows('select affected from rowgate.audit_log order by id desc limit 1')).toEqual([
    [String(total)],
  ]);
  await expect(admin('discardDead', { rate: 20 })).rejects.toThrow('--all');
});

test('purge erases refused outgoing messages and abandoned loads, and counts those under way', async () => {
  await database.sql(`
    insert into rowgate.outbox (destination, id, name, body, headers, refusal)
    values ('{}', 'refused', 'n', 'Kim', '{}', 'Too big'), ('{}', 'due', 'n', 'Kim', '{}', null),
      ('{}', 'other', 'n', 'Lee', '{}', 'Too big');
    insert into rowgate.load_records (type, key, status, source, named, updated_at)
    values ('t', 'abandoned', 'running', 's', true, now() - interval '1 day'), ('t', 'live', 'running', 's', true, now());
    insert into rowgate.load_rows select id, 1, key, 'Kim' from rowgate.load_records`);

  expect(await admin('purge', { search: 'Kim' })).toMatchObject({ messages: 1, rejectedRows: 1, underWay: 2 });
  const left = await database.rows(
    'select id from rowgate.outbox union select source_key from rowgate.load_rows order by 1',
  );
  expect(left.flat()).toEqual(['due', 'live', 'other']);
});
