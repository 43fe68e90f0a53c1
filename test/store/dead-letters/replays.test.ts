import pg from 'pg';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import type { Installation } from '../../../src/admin/installation.js';
import { type Admin, createAdmin } from '../../../src/admin/operations.js';
import { openDatabase } from '../../../src/postgres/database.js';
import { takeStored } from '../../../src/store/messages/stored.js';
import { poll } from '../../../src/store/poll.js';
import { createDatabase, type TestDatabase } from '../../support/database.js';
import { until } from '../../support/wait.js';

const FIRST_PART = 5000;
const LETTERS = FIRST_PART + 100;
/** The audit log starts anew for each test. */
const REPLAY = { replay: 1 };

const DEAD_AS_BEFORE = `select count(*) from rowgate.message_records
  where status = 'dead' and not stored and updated_at = '2020-01-01'::timestamptz + key::int * interval '1 s'`;

let database: TestDatabase;

beforeAll(async () => {
  database = await createDatabase();
});
afterAll(() => database.drop());

beforeEach(async () => {
  await openAdmin(1)('upgradeSchema');
  await database.sql(`
    truncate rowgate.message_records, rowgate.audit_log, rowgate.replay_rates restart identity;
    insert into rowgate.message_records (type, key, status, attempts, updated_at)
    select 't', n, 'dead', 1, '2020-01-01'::timestamptz + n * interval '1 s' from generate_series(1, ${LETTERS}) n`);
});

function openAdmin(connections: number): Admin {
  const db = openDatabase(database.url, { schema: 'rowgate', connections });
  onTestFinished(() => db.close());
  return createAdmin({ database: async () => db, config: async () => ({ types: [] }) } as unknown as Installation);
}

/** Holds up the part that has this letter, until the function that it gives is called. */
async function lockLetter(key: number): Promise<() => Promise<void>> {
  const client = new pg.Client(database.url);
  await client.connect();
  await client.query(`begin; select from rowgate.message_records where key = '${key}' for update`);
  return () => client.end();
}

async function untilBlocked(sessions: number): Promise<void> {
  const blocked = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until(`${sessions} sessions wait for a lock`, async () => (await database.rows(blocked)).length === sessions);
}

test('a replay that is stopped between two parts hands over no more, and its letters keep their places', async () => {
  // On one connection, the stop gets its turn right after the first part.
  const admin = openAdmin(1);
  const unlock = await lockLetter(1);
  const replaying = admin('replayDead', { all: true });
  await untilBlocked(1);

  const stopping = admin('stopReplay', REPLAY);
  await unlock();

  expect(await replaying).toMatchObject({ ...REPLAY, replayed: FIRST_PART });
  expect(await stopping).toEqual({ stopped: FIRST_PART });
  expect(await database.rows(DEAD_AS_BEFORE)).toEqual([[String(LETTERS)]]);

  await admin('replayDead', { before: '2021-01-01', limit: 2 });
  expect(await database.rows('select key from rowgate.message_records where stored order by due_at')).toEqual([
    ['1'],
    ['2'],
  ]);
});

test('a stop waits for the part that is being handed over, and takes that back too', async () => {
  const admin = openAdmin(2);
  const unlock = await lockLetter(LETTERS);
  const replaying = admin('replayDead', { all: true });
  await untilBlocked(1);

  const stopping = admin('stopReplay', REPLAY);
  await untilBlocked(2);
  await unlock();

  expect(await replaying).toMatchObject({ ...REPLAY, replayed: LETTERS });
  expect(await stopping).toEqual({ stopped: LETTERS });
  expect(await database.rows(DEAD_AS_BEFORE)).toEqual([[String(LETTERS)]]);
});

test('a stop leaves the letters that a worker has taken', async () => {
  const admin = openAdmin(1);
  await admin('replayDead', { all: true, limit: 3 });
  await database.sql("update rowgate.message_records set taken = true where key = '1'");

  expect(await admin('stopReplay', REPLAY)).toEqual({ stopped: 2 });
  expect((await admin('listReplays')).replays).toMatchObject([{ total: 3, pending: 1, dead: 0, stopped: 2 }]);
});

test('a replay makes up for no pause, however many workers take from it', async () => {
  await openAdmin(1)('replayDead', { all: true, rate: 20 });
  await database.sql("update rowgate.replay_rates set next_at = next_at - interval '1 hour'");

  const db = openDatabase(database.url, { schema: 'rowgate', connections: 4 });
  onTestFinished(() => db.close());
  const keys: number[] = [];
  const startedAt = performance.now();

  await until('twenty have been taken', async () => {
    if (!(await poll(db, ['t'])).due.has('t')) return false;
    const takes = await Promise.all([1, 2, 3, 4].map(() => takeStored(db, 't', 1000)));
    return keys.push(...takes.flat().map(({ key }) => Number(key))) >= 20;
  });

  const seconds = (performance.now() - startedAt) / 1000;
  expect(keys.length).toBeLessThanOrEqual(20 * (seconds + 0.6) + 1);
  expect(keys.toSorted((a, b) => a - b)).toEqual(keys.map((_, index) => index + 1));
});

test('a letter that joins the list between two parts of a replay is not handed over', async () => {
  const admin = openAdmin(1);
  const { shown } = await admin('listDead', {});
  const unlock = await lockLetter(1);
  const replaying = admin('replayDead', { shown });
  await untilBlocked(1);

  await database.sql(`insert into rowgate.message_records (type, key, status, attempts, updated_at)
    values ('t', '0', 'dead', 1, '2020-01-01')`);
  await unlock();

  await expect(replaying).rejects.toThrow(`Only the oldest ${FIRST_PART} are being replayed`);
  expect(await database.rows("select status from rowgate.message_records where key = '0'")).toEqual([['dead']]);
});
