import { expect, onTestFinished, test } from 'vitest';
import { statement } from '../../src/postgres/connection.js';
import { type Database, openDatabase } from '../../src/postgres/database.js';
import { classify } from '../../src/postgres/error-class.js';
import { MOST_PREPARED } from '../../src/postgres/statement-batch.js';
import { migrate } from '../../src/store/migrate.js';
import { Subject, useJobs } from '../origins/messages/jobs-site.js';
import { startProxy } from '../support/proxy.js';
import { until } from '../support/wait.js';

const site = useJobs();

function open(url = site.database.url, { connections = 1, schema = 'rowgate' } = {}): Database {
  const db = openDatabase(url, { schema, connections });
  onTestFinished(() => db.close());
  return db;
}

async function link() {
  const proxy = await startProxy(site.database.url);
  onTestFinished(() => proxy.close());
  return proxy;
}

const classOf = (work: Promise<unknown>) => work.then(() => 'no error', classify);

async function pidOf(db: Database): Promise<number> {
  return (await db.query<{ pid: number }>('select pg_backend_pid() as pid')).rows[0]?.pid as number;
}

async function untilWaitingForLock(): Promise<void> {
  const text = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
  await until('a statement waits for a lock', async () => (await site.database.sql(text)).rowCount);
}

test('a commit that Postgres turns into a rollback is an error', async () => {
  const swallowing = site.db.transaction((transaction) => transaction.query('select 1 / 0').catch(() => {}));

  await expect(swallowing).rejects.toThrow('rolled back');
});

test('work that fails on the client, with its transaction still healthy, commits nothing', async () => {
  const t = await site.subject();
  const db = open();
  const unsendable = {
    toPostgres() {
      throw new Error('Not a value');
    },
  };

  const failing = db.transaction((transaction) =>
    Promise.all([
      transaction.query(`insert into ${t.type.name} (what) values ('a')`),
      transaction.query('select $1::text', [unsendable]),
    ]),
  );
  await expect(failing).rejects.toThrow('Not a value');

  await db.transaction((transaction) => transaction.query('select'));
  expect(await t.trail()).toEqual([]);
});

test('a connection goes back to the pool with no transaction open', async () => {
  const db = open();
  const pid = await pidOf(db);
  await expect(db.transaction(() => Promise.reject(new Error('Given up')))).rejects.toThrow('Given up');

  expect(await site.database.rows('select state from pg_stat_activity where pid = $1', [pid])).toEqual([['idle']]);
});

test('a session that Postgres ends while it is lent, and between queries, does not end the process', async () => {
  const db = open();
  const pid = await pidOf(db);

  const ended = db.transaction(() => site.database.sql('select pg_terminate_backend($1, 5000)', [pid]));
  expect(await classOf(ended)).toBe('unavailable');
  expect(await pidOf(db)).not.toBe(pid);
});

test('a link that drops during a commit leaves it to the record to say what happened', async () => {
  const t = await site.subject();
  await site.database.sql(`
    create function wait_at_commit() returns trigger language plpgsql as
      'begin perform pg_advisory_xact_lock(1); return null; end';
    create constraint trigger wait after insert on rowgate.message_records initially deferred
      for each row when (new.type = '${t.type.name}') execute function wait_at_commit()`);
  const proxy = await link();
  const linked = new Subject(t.type, open(proxy.url), site.database);
  const job = t.job({ what: 'a' });

  await site.db.transaction(async (blocker) => {
    await blocker.query('select pg_advisory_xact_lock(1)');
    const running = classOf(linked.run(job));
    await untilWaitingForLock();
    proxy.cut();
    expect(await running).toBe('unavailable');
  });

  proxy.restore();
  expect(await linked.run(job)).toEqual(['duplicate']);
  expect(await t.trail()).toEqual(['a']);
});

test.each(['alter table shape add b int', 'deallocate all'])(
  'a prepared statement works again after: %s',
  async (change) => {
    const db = open();
    const read = () => db.withConnection((connection) => connection.execute(statement('select * from shape')));
    await db.query('drop table if exists shape; create table shape (a int)');
    await read();
    await db.query(change);

    expect([await classOf(read()), await classOf(read())]).toEqual(['stale', 'no error']);
  },
);

test('once one connection finds its server read-only, none of its age is used again', async () => {
  const db = open(undefined, { connections: 3 });
  await Promise.all([1, 2, 3].map(() => db.query('set default_transaction_read_only = on')));
  const write = () => classOf(db.query('delete from rowgate.outbox'));

  expect([await write(), await write()]).toEqual(['unavailable', 'no error']);
});

test('eight workers that start at once on an empty database migrate it once', async () => {
  const results = await Promise.all(Array.from({ length: 8 }, () => migrate(open(undefined, { schema: 'fresh' }))));

  expect(results.filter(({ from, to }) => from !== to)).toHaveLength(1);
});

test('a silent link is cut and its locks are freed, while a wait for a lock that began earlier is left alone', async () => {
  const [halfOpen, dead] = [await link(), await link()];
  const [stranded, unreachable] = [open(halfOpen.url), open(dead.url)];
  await unreachable.query('select');

  let waiting: Promise<string> | undefined;
  await site.db.transaction(async (blocker) => {
    await blocker.query('select pg_advisory_xact_lock(2)');
    waiting = classOf(site.db.query('select pg_advisory_xact_lock(2)'));
    await untilWaitingForLock();

    dead.silence();
    const lost = stranded.transaction(async (transaction) => {
      await transaction.query('select pg_advisory_xact_lock(3)');
      halfOpen.strand();
      await transaction.query('select');
    });
    const classes = await Promise.all([lost, unreachable.query('select')].map(classOf));
    expect(classes).toEqual(['unavailable', 'unavailable']);

    await stranded.query('select pg_advisory_xact_lock(3)');
  });
  expect(await waiting).toBe('no error');
});

test('a connection keeps only so many statements prepared, and prepares again one that it has let go', async () => {
  await open().withConnection(async (connection) => {
    const run = (n: number) => connection.execute(statement(`select ${n} as n`));
    await Promise.all(Array.from({ length: MOST_PREPARED }, (_, n) => run(n)));
    await Promise.all([run(-1), run(-2)]);

    for (const n of [0, 1]) expect(await run(n)).toMatchObject({ rows: [[`${n}`]], fields: [{ name: 'n' }] });

    const { rows } = await connection.query('select count(*)::int from pg_prepared_statements');
    expect(rows).toEqual([{ count: MOST_PREPARED + 1 }]);
  });
});
