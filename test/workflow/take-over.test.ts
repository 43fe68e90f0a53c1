import { expect, onTestFinished, test } from 'vitest';
import type { Workflow } from '../../src/definition/workflow/workflow.js';
import type { Connection } from '../../src/postgres/connection.js';
import { type Database, openDatabase } from '../../src/postgres/database.js';
import { DatabaseFault } from '../../src/postgres/error-class.js';
import { finishRun } from '../../src/workflow/run-workflow.js';
import { createSite } from '../support/site.js';
import { until } from '../support/wait.js';
import { JOINED, noting, TRAIL, useWorkbench } from './support.js';

const bench = useWorkbench();
/** These start many processes or connections, which a busy machine is slow at. */
const HANG_MS = 180_000;
const LAPSE = `update rowgate.workflow_runs set held_until = '-infinity'`;

/** The database as a process sees it that dies just after it has sent its Nth statement. */
function dyingAfter(db: Database, statements: number): Database {
  const lent = new Set<Connection>();
  let left = statements;

  function countDown(connection: Connection): Connection {
    return new Proxy(connection, {
      get(target, key) {
        const isSending = key === 'query' || key === 'execute' || key === 'commit';
        if (isSending && left <= 0) target.cut();
        else if (isSending && --left === 0) setImmediate(() => lent.forEach((each) => void each.cut()));
        return Reflect.get(target, key);
      },
    });
  }

  const withConnection: Database['withConnection'] = async (work) => {
    if (left <= 0) throw new DatabaseFault('unavailable', 'Dead');

    return db.withConnection((connection) => {
      lent.add(connection);
      return work(countDown(connection)).finally(() => lent.delete(connection));
    });
  };
  return Object.assign(Object.create(db), { withConnection });
}

test(
  'a run that is cut off at any statement has each effect once when it is taken over',
  async () => {
    const workflow = {
      variables: { coin: 0 },
      tasks: [
        { name: 'toss', script: 'toss' },
        { name: 'keep', assign: { coin: '$toss.Result.value' }, after: ['toss'] },
        noting('side', { name: 'heads', after: [{ task: 'keep', if: '$$coin = 0' }] }),
        noting('side', { name: 'tails', after: [{ task: 'keep', if: '$$coin = 1' }] }),
        noting('first', { ...JOINED, after: ['heads', 'tails'], join: 'any' }),
        noting('apart', { after: ['first'] }),
        noting('second', { transaction: { join: true, commitOnSuccess: true }, after: ['apart'] }),
        noting('pending', { ...JOINED, after: ['second'] }),
      ],
    };
    let tosses = 0;
    const scripts = { toss: () => tosses++ % 2 };
    const successor = await bench.define(workflow, { scripts });
    const { config } = successor;
    let cuts = 0;

    for (let statements = 1; ; statements++) {
      const started = await successor.admin('startRun', { workflow: 'w' });
      const doomed = { db: dyingAfter(bench.db, statements), config, signal: new AbortController().signal };
      if (await finishRun(doomed, config.workflows[0] as Workflow, started.id).catch(() => false)) break;

      await bench.target.sql(LAPSE);
      expect(await successor.finish(started), `after ${statements}`).toMatchObject({ status: 'SUCCEEDED' });

      const trail = await bench.trail();
      expect(
        trail.filter((what) => what !== 'apart'),
        `after ${statements}`,
      ).toEqual(['side', 'first', 'second', 'pending']);
      expect(trail).toHaveLength(5);
      await bench.target.sql('delete from trail');
      cuts++;
    }
    expect(cuts).toBeGreaterThan(30);
  },
  HANG_MS,
);

test('a holder that has lost its run can commit nothing more', async () => {
  let wake: (() => void) | undefined;
  const workflow = { tasks: [noting('once', { before: 'freeze' })] };
  const frozen = await bench.define(workflow, { scripts: { freeze: () => new Promise<void>((go) => (wake = go)) } });
  const successor = await bench.define(workflow, { scripts: { freeze: () => true } });

  const started = await frozen.admin('startRun', { workflow: 'w' });
  const late = frozen.finish(started).catch(() => {});
  await until('the first holder is frozen', () => wake);

  // The first holder's timers still run, so its hold may have to lapse more than once.
  const taking = successor.finish(started);
  await until('the run is taken over', async () => {
    await bench.target.sql(`${LAPSE} where holder = 1`);
    return (await bench.trail()).length > 0;
  });
  await taking;
  wake?.();

  await late;
  expect(await bench.trail()).toEqual(['once']);
});

test(
  'workers that are killed within each kind of task leave each effect once',
  async () => {
    const points = ['joined', 'step', 'within', 'commit'];
    const tasks = [
      noting('plain'),
      noting('lost', { ...JOINED, after: ['plain'] }),
      noting('joined', { ...JOINED, after: ['lost'] }),
      noting('apart', { after: ['joined'] }),
      { name: 'job', run: 'job', after: ['apart'] },
      { name: 'inner', workflow: 'inner', after: ['job'] },
      noting('commit', { ...JOINED, after: ['inner'] }),
    ];

    const site = await createSite({
      broker: 'bullmq',
      // An insert waits for as long as the test holds the lock of its name; that of "commit" waits in the commit.
      schema: `${TRAIL};
      create function pause() returns trigger language plpgsql as
        $$ begin perform pg_advisory_xact_lock_shared(hashtext(new.what)); return null; end $$;
      create trigger early after insert on trail for each row when (new.what <> 'commit') execute function pause();
      create constraint trigger late after insert on trail initially deferred for each row execute function pause()`,
      types: [{ type: 'job', commit: 'step', steps: [noting('before'), noting('step')] }],
      files: {
        'config/workflows/w.yaml': JSON.stringify({ workflow: 'w', queue: `w\${QUEUE_SUFFIX}`, tasks }),
        'config/workflows/i.yaml': JSON.stringify({
          workflow: 'inner',
          queue: `inner\${QUEUE_SUFFIX}`,
          tasks: [noting('within')],
        }),
      },
    });
    onTestFinished(() => site.remove());
    site.queue('inner');

    const locks = openDatabase(site.database.url, { schema: 'rowgate' });
    await locks.withConnection(async (connection) => {
      for (const point of points) await connection.query('select pg_advisory_lock(hashtext($1))', [point]);
      let waiter = '0';

      for (const point of points) {
        const worker = await site.startWorker();
        if (point === points[0])
          await site.publish('w', [
            { id: 'm', body: '{}' },
            { id: 'm', body: '{}' },
          ]);

        const waiting = `select pid from pg_locks join pg_database d on d.oid = database
        where datname = current_database() and not granted and objid = hashtext($1)::oid and pid <> $2`;
        waiter = await until(
          `the run waits at ${point}`,
          async () => (await site.rows(waiting, [point, waiter]))[0]?.[0],
        );

        await worker.kill();
        await connection.query('select pg_advisory_unlock(hashtext($1))', [point]);
        await site.sql(LAPSE);
      }
    });
    await locks.close();

    await site.startWorker();
    const statuses = 'select string_agg(status, $1) from rowgate.workflow_runs';
    await until('both runs succeed', async () => String(await site.rows(statuses, [' '])) === 'SUCCEEDED SUCCEEDED');
    expect((await site.rows('select what from trail')).flat().sort()).toEqual(
      [...points, 'plain', 'lost', 'apart', 'before'].sort(),
    );
  },
  HANG_MS,
);
