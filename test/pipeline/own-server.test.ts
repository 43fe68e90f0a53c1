import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parseType } from '../../src/definition/parse-type.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { openDatabase } from '../../src/postgres/database.js';
import { migrate } from '../../src/store/migrate.js';
import { createDatabase } from '../support/database.js';
import { type LocalServer, startLocalServer } from '../support/launch/local-server.js';
import { jobsOf, runToTheEnd } from '../support/run-type.js';
import { describeWith } from '../support/servers.js';
import { createSite } from '../support/site.js';
import { tally, times, trigger } from './support.js';

const TRAIL = 'create table trail (v int);';
const ADD = { name: 'add', insert: 'trail', set: { v: 'v' } };
const COUNT = 'select count(*), count(distinct v) from trail';
const source = { fields: { v: 'integer' } };

/** A small lock table, and a log that reaches its file only when a commit waits for that. */
const SETTINGS = ['max_connections=20', 'max_locks_per_transaction=10', 'wal_writer_delay=10s', 'autovacuum=off'];

describeWith(['postgres'], 'on a server of its own', () => {
  let server: LocalServer;

  beforeAll(async () => {
    server = await startLocalServer('postgres', { args: SETTINGS.flatMap((setting) => ['-c', setting]) });
  });
  afterAll(() => server?.remove());

  async function setUp(schema: string, steps: object[], extensions = {}) {
    const database = await createDatabase(schema, server.url);
    const db = openDatabase(database.url, { schema: 'rowgate' });
    onTestFinished(() => db.close());
    await migrate(db);

    const type = parseType(JSON.stringify({ type: 't', source, steps }), { extensions });
    const runner = new TypeRunner(db, type);

    /** As a worker does: what fails as a whole runs again, and what has been settled never does. */
    async function work(bodies: unknown[]): Promise<string[]> {
      const jobs = jobsOf(type, bodies);
      const kinds = new Map();

      for (let left = jobs, faults = 0; left.length > 0; left = left.filter((job) => !kinds.has(job))) {
        const settlements = await runner.run(left).catch((error) => (++faults > 30 ? Promise.reject(error) : []));
        for (const [index, { kind }] of settlements.entries()) if (kind !== 'postponed') kinds.set(left[index], kind);
      }
      return jobs.map((job) => kinds.get(job));
    }
    return { ...database, db, work, send: (bodies) => runToTheEnd(runner, jobsOf(type, bodies)) };
  }

  test('a batch that needs more locks than Postgres has becomes smaller', async () => {
    // A lock that the analysis could see would give each message a transaction of its own.
    const lock = `execute 'select pg_advisory_xact_lock($1, n) from generate_series(1, 100) n' using new.v`;
    const schema = TRAIL + trigger('hold', 'before insert', 'trail', lock);
    const { send, rows } = await setUp(schema, [{ ...ADD, independent: true }]);

    expect(tally(await send(times(100, (v) => ({ v }))))).toEqual({ succeeded: 100 });
    expect(await rows(COUNT)).toEqual([['100', '100']]);
  });

  test('a message that ends its connection each time is retried, and the others go on', async () => {
    const end = 'if new.v = 3 then perform pg_terminate_backend(pg_backend_pid()), pg_sleep(5); end if';
    const { work } = await setUp(TRAIL + trigger('quit', 'before insert', 'trail', end), [ADD]);
    expect(await work(times(4, (v) => ({ v })))).toEqual(['succeeded', 'succeeded', 'retry', 'succeeded']);
  });

  test('a message that meets some passing errors, and then loses its connection several times, spends no attempt', async () => {
    const fail = `case nextval('tries')
      when 1, 2, 3 then execute 'execute no_such_statement';
      when 4, 5, 6, 7, 8 then perform pg_terminate_backend(pg_backend_pid()), pg_sleep(5);
      else null; end case`;
    const schema = `${TRAIL} create sequence tries;
      ${trigger('quit', 'before insert', 'trail', fail)}`;
    const { work, rows } = await setUp(schema, [ADD]);

    expect(await work([{ v: 1 }])).toEqual(['succeeded']);
    expect(await rows('select attempts, last_value from rowgate.messages, tries')).toEqual([['1', '9']]);
  });

  test("a transaction's time limit makes batches smaller, and is a retry of a message that passes it alone", async ({
    skip,
  }) => {
    const nap = 'perform pg_sleep(case new.v when 0 then 5 else 0.1 end)';
    const { work, sql, rows, db } = await setUp(TRAIL + trigger('nap', 'before insert', 'trail', nap), [ADD]);
    if ((await rows("select from pg_settings where name = 'transaction_timeout'")).length === 0) skip();

    await sql(
      `do $$ begin execute format('alter database %I set transaction_timeout = 600', current_database()); end $$`,
    );
    await db.withConnection(async (connection) => {
      connection.isUnusable = true;
    });

    expect(tally(await work(times(9, (n) => ({ v: n % 9 }))))).toEqual({ succeeded: 8, retry: 1 });
    expect(await rows(COUNT)).toEqual([['8', '8']]);
    expect(await rows("select code from rowgate.message_records where status = 'retrying'")).toEqual([['25P04']]);
  });

  test.each([
    ['messages', times(6, (v) => ({ v }))],
    ['the rows of a message', [times(6, (v) => ({ v }))]],
    ['the last row of a message', [times(3, (v) => ({ v })), { v: 4 }, { v: 5 }, { v: 6 }]],
  ])('a crash among %s loses nothing that was settled, and doubles nothing', async (_, bodies) => {
    const seen = new Set();
    const scripts = {
      async visit(row) {
        if (seen.has(row.v)) return;
        seen.add(row.v);

        // Another program's commit takes all that came before it to the disk.
        if (row.v === 3) await site.sql('insert into other default values');
        if (row.v !== 4) return;
        await server.kill();
        await server.start();
      },
    };
    const schema = `${TRAIL} create table other (); ${trigger('idle', 'before insert', 'trail', "execute 'select'")}`;
    const site = await setUp(schema, [{ name: 'visit', script: 'visit', params: { v: 'v' } }, ADD], { scripts });

    for (const kind of await site.work(bodies)) expect(['succeeded', 'duplicate']).toContain(kind);
    expect(seen.size).toBe(6);
    expect(await site.rows(COUNT)).toEqual([['6', '6']]);
  });

  test('an ANALYZE amid messages that each have a transaction does not have a hook called again', async () => {
    const called = [];
    const hooks = { note: ({ v }) => void called.push(Number(v)) };
    const analyze = `execute 'select'; if new.v = 10 then analyze trail; end if`;
    const schema = TRAIL + trigger('unread', 'before insert', 'trail', analyze);
    const { send } = await setUp(schema, [{ ...ADD, before: 'note' }], { hooks });

    expect(tally(await send(times(20, (v) => ({ v }))))).toEqual({ succeeded: 20 });
    expect(called).toEqual(times(20, (v) => v));
  });

  test("the database's output settings do not change what is copied", async () => {
    const settings = [
      'bytea_output = escape',
      'extra_float_digits = -5',
      'intervalstyle = sql_standard',
      'datestyle = german',
    ];
    const columns = ['bytes', 'ratio', 'span', 'day'];
    const { send, rows } = await setUp(
      `create table originals (v int, bytes bytea, ratio float8, span interval, day date);
       insert into originals values (1, '\\x005c27', 1 / 3::float8, '-1 day -2 hours', '2024-02-03');
       create table copies (like originals);
       do $$ begin ${settings.map((each) => `execute format('alter database %I set ${each}', current_database());`).join('')} end $$`,
      [
        { name: 'find', seek: 'originals', match: { v: 'v' } },
        {
          name: 'copy',
          insert: 'copies',
          set: { v: 'v', ...Object.fromEntries(columns.map((name) => [name, `$find.${name}`])) },
        },
      ],
    );
    await send([{ v: 1 }]);
    expect(await rows('select v from copies natural join originals')).toEqual([['1']]);
  });

  test("a role called rowgate finds the user's tables in loads, checks and workflow tasks", async () => {
    const site = await createSite({
      servers: { postgres: server.url },
      schema: `create role rowgate login superuser;
        create table schedules (v int primary key); insert into schedules values (1), (2);
        create table outbox (v int); create table journal (v int); insert into journal values (1), (2)`,
      types: [
        {
          type: 'move',
          source: { ...source, table: 'journal', where: 'v in (select v from schedules)', afterRow: 'delete' },
          checks: [
            { name: 'known', references: 'schedules', match: { v: 'v' } },
            { name: 'once', unique: ['v'] },
          ],
          steps: [{ name: 'add', sql: 'insert into outbox values (:v)', params: { v: 'v' } }],
        },
      ],
      files: {
        'config/checks/sent.yaml':
          '{ check: sent, table: outbox, checks: [{ name: known, references: schedules, match: { v: v } }] }',
        'config/workflows/nightly.yaml': `
          workflow: nightly
          tasks:
            - { name: move, run: move }
            - { name: apart, sql: delete from schedules where v = 1, after: [move] }
            - { name: joined, sql: insert into journal select v from schedules, transaction: { join: true }, after: [apart] }`,
      },
    });
    onTestFinished(() => site.remove());
    const env = { DATABASE_URL: site.database.url.replace('//postgres@', '//rowgate@') };

    expect(await site.cli(['run', 'nightly'], { env })).toMatchObject({ code: 0 });
    expect(await site.rows('select (select sum(v) from outbox), (select sum(v) from journal)')).toEqual([['3', '2']]);

    expect(await site.cli(['check', 'sent'], { env })).toMatchObject({ code: 1 });
    expect(await site.rows('select count(*) from rowgate.rejected_rows')).toEqual([['1']]);
  });
});
