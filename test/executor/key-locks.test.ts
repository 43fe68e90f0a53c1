import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { History } from '../../src/executor/history.js';
import { lockCalls } from '../../src/executor/locks.js';
import { preambleOf } from '../../src/executor/preamble.js';
import { Session, TableBusy } from '../../src/executor/session.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { statement } from '../../src/postgres/connection.js';
import { jobsOf, runToTheEnd } from '../support/run-type.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';
import { until } from '../support/wait.js';

const ADVISORY = `from pg_locks where locktype = 'advisory'
  and database = (select oid from pg_database where datname = current_database())`;

describeWith(['postgres'], 'locks on keys', () => {
  const target = useTarget();
  const { column } = target;
  const sql = (text) => target.database.sql(text);

  async function connect() {
    const client = new pg.Client(target.database.url);
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  }

  test('let two batches race for some of the same missing keys, with no unique index', async () => {
    await sql('create table raced (k text, n int)');
    const missed = new Set<string>();
    // Neither batch inserts before every key has been looked for, so both would miss those that they share.
    const scripts = {
      meet: ({ k }) => until('every key has been missed', () => missed.add(k).size === 30).then(() => {}),
    };
    const steps = [
      { name: 'find', seek: 'raced', match: { k: 'k' } },
      { name: 'meet', script: 'meet', params: { k: 'k' } },
      { name: 'add', when: 'ROWCOUNT($find) = 0', insert: 'raced', set: { k: 'k', n: 1 } },
      { name: 'count', when: 'ROWCOUNT($find) > 0', update: 'raced', match: { k: 'k' }, set: { n: '$find.n + 1' } },
    ];
    const type = target.type(steps, {}, { scripts });
    const bodiesFrom = (first: number) => Array.from({ length: 20 }, (_, n) => ({ k: String(first + n) }));

    await Promise.all([target.run(type, bodiesFrom(0)), target.run(type, bodiesFrom(10), 100)]);

    const counts = await column(`select n || ' for ' || count(*) from raced group by n order by n`);
    expect(counts).toEqual(['1 for 20', '2 for 10']);
  });

  test('are needed again after a commit in mid-flow, by a message that began in a batch', async () => {
    await sql('create table begun (k text); create table ended (k text)');
    const rival = await connect();
    let taking: Promise<unknown> | undefined;

    /** The rival queues for the keys, and so gets them at the commit. */
    async function queueRival({ k }) {
      if (k !== 'contested' || taking) return;
      const keys = await column(`select classid || ', ' || objid::int ${ADVISORY} and objid::int < 0`);
      taking = rival.query(`select ${keys.map((key) => `pg_advisory_lock(${key})`)}`);
      await until('the rival waits', async () => (await column(`select pid ${ADVISORY} and not granted`)).length);
    }

    const steps = [
      { name: 'first', seek: 'begun', match: { k: 'k' }, on: { zero: { then: 'continue' } } },
      { name: 'begin', insert: 'begun', set: { k: 'k' }, before: 'queueRival' },
      { name: 'find', sql: 'select from ended where k = :k', params: { k: 'k' }, on: { zero: { then: 'continue' } } },
      { name: 'end', when: 'ROWCOUNT($find) = 0', insert: 'ended', set: { k: 'k' } },
    ];
    const type = target.type(steps, { commit: 'step' }, { hooks: { queueRival } });
    const runner = new TypeRunner(target.db, type);
    // The first is a duplicate by then, which leaves the second to run alone.
    await runToTheEnd(runner, jobsOf(type, [{ k: 'contested before' }]));
    const jobs = jobsOf(type, [{ k: 'contested before' }, { k: 'contested' }]);

    expect((await runner.run(jobs))[1].kind).toBe('postponed');
    await taking;
    await rival.query('select pg_advisory_unlock_all()');

    expect(await runToTheEnd(runner, jobs.slice(1))).toEqual(['succeeded']);
    expect(await column('select count(*) from begun union all select count(*) from ended')).toEqual(['2', '2']);
  });

  test('leave nobody queueing behind a worker that froze as it gave up on a table', async () => {
    await sql('create table queued (k text)');
    const plan = await loadPlan(target.db, target.type([{ name: 'add', insert: 'queued', set: { k: 'k' } }]));
    const holder = await connect();
    await holder.query(`begin; select ${lockCalls(plan, 'exclusive')}`);

    const settings = statement(`set local idle_in_transaction_session_timeout = '200ms'`);
    const preamble = { ...preambleOf(plan, 'rowgate'), settings };
    const locking = { scope: 'tables', keys: [], tableWaitMs: 1, rowWaitMs: 0, statementMs: 0, callWaitMs: 0 } as const;

    await target.db.withConnection(async (connection) => {
      const session = new Session(connection, plan, new History(), preamble, locking);
      session.begin();
      session.lock();
      await expect(session.checked(connection.query('select'))).rejects.toThrow(TableBusy);

      await holder.query('commit');
      await until('its locks have gone', async () => (await column(`select pid ${ADVISORY}`)).length === 0, 10_000);
    });
  });
});
