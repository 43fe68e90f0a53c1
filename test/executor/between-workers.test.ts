import { expect, onTestFinished, test, vi } from 'vitest';
import { lockCalls } from '../../src/executor/locks.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { jobsOf, runToTheEnd } from '../batch/run-type.js';
import { useTarget } from '../batch/target.js';
import { describeWith } from '../support/servers.js';
import { until } from '../support/wait.js';

const PAUSE = { name: 'pause', script: 'pause' };
const WAITS_FOR_A_LOCK = `select count(*) from pg_stat_activity
  where datname = current_database() and wait_event_type = 'Lock'`;

describeWith(['postgres'], 'workers that run at the same time', () => {
  const target = useTarget();
  const { run, column } = target;
  const sql = (text) => target.database.sql(text);

  /**
   * Holds one worker at its `pause` step until a second has come as far as it can, which is the worst moment for both.
   * Says whether the second had to wait, or reached its own pause beside the first.
   */
  async function race(firstSteps, secondSteps = firstSteps, bodies = [{ k: 'a' }, { k: 'a' }]) {
    let paused = 0;
    let resume = () => {};
    const resumed = new Promise<void>((resolve) => {
      resume = resolve;
    });

    function pause() {
      paused++;
      return resumed;
    }

    const typeOf = (steps) => target.type(steps, {}, { scripts: { pause } });
    const firstType = typeOf(firstSteps);
    const secondType = secondSteps === firstSteps ? firstType : typeOf(secondSteps);

    const first = run(firstType, [bodies[0]]);
    await until('the first worker has paused', () => paused === 1);
    const second = run(secondType, [bodies[1]], 1);
    const meeting = await until('the second worker has paused or waits', async () => {
      if (paused === 2) return 'side by side';
      return (await column(WAITS_FOR_A_LOCK))[0] !== '0' && 'in turn';
    });

    resume();
    expect((await Promise.all([first, second])).flat()).toEqual(['succeeded', 'succeeded']);
    return meeting;
  }

  test('lose no update between a seek and a later write', async () => {
    await sql(`create table counter (k text primary key, n int); insert into counter values ('a', 0)`);
    await race([
      { name: 'find', seek: 'counter', match: { k: 'k' } },
      PAUSE,
      { name: 'add', update: 'counter', match: { k: 'k' }, set: { n: '$find.n + 1' } },
    ]);

    expect(await column('select n from counter')).toEqual(['2']);
  });

  test('insert once after two misses, with no unique index', async () => {
    await sql('create table missed (k text)');
    await race([
      { name: 'find', seek: 'missed', match: { k: 'k' } },
      PAUSE,
      { name: 'add', when: 'ROWCOUNT($find) = 0', insert: 'missed', set: { k: 'k' } },
    ]);

    expect(await column('select k from missed')).toEqual(['a']);
  });

  test.each([
    ['no unique index', 'loose', ''],
    ['a unique index', 'keyed', 'unique'],
  ])('upsert a new key once and lose neither write, with %s', async (_, table, constraint) => {
    await sql(`create table ${table} (k text ${constraint}, n int)`);
    await race([{ name: 'save', upsert: table, match: { k: 'k' }, set: { n: 'COALESCE($target.n, 0) + 1' } }, PAUSE]);

    expect(await column(`select n from ${table}`)).toEqual(['2']);
  });

  test('show no write skew between two types that each insert what the other looks for', async () => {
    await sql('create table booked (k text primary key); create table blocked (k text primary key)');
    const unlessIn = (other, own) => [
      { name: 'find', seek: other, match: { k: 'k' } },
      PAUSE,
      { name: 'add', when: 'ROWCOUNT($find) = 0', insert: own, set: { k: 'k' } },
    ];
    await race(unlessIn('blocked', 'booked'), unlessIn('booked', 'blocked'));

    expect(await column(`select 'booked' from booked union all select 'blocked' from blocked`)).toEqual(['booked']);
  });

  test('show no write skew between two types that each update the row that the other reads', async () => {
    await sql(`create table doctors (on_call bool); create table nurses (on_call bool);
      insert into doctors values (true); insert into nurses values (true)`);
    const leaveIf = (other, own) => [
      { name: 'cover', seek: other, match: { on_call: true } },
      PAUSE,
      { name: 'leave', when: 'ROWCOUNT($cover) = 1', update: own, match: { on_call: true }, set: { on_call: false } },
    ];
    await race(leaveIf('nurses', 'doctors'), leaveIf('doctors', 'nurses'));

    expect(await column('select d.on_call, n.on_call from doctors d, nurses n')).toEqual(['f', 't']);
  });

  test('go side by side when they only insert, or upsert other rows by a unique key', async () => {
    await sql('create table added (k text); create table saved (k text primary key, n int)');
    const bodies = [{ k: 'a' }, { k: 'b' }];
    const insert = [{ name: 'add', insert: 'added', set: { k: 'k' } }, PAUSE];
    const upsert = [{ name: 'save', upsert: 'saved', match: { k: 'k' }, set: { n: 1 } }, PAUSE];

    expect(await race(insert, insert, bodies)).toBe('side by side');
    expect(await race(upsert, upsert, bodies)).toBe('side by side');
  });

  test('hold no turn during a script that comes before the first statement', async () => {
    await sql('create table late_turn (k text, n int)');

    expect(await race([PAUSE, { name: 'save', upsert: 'late_turn', match: { k: 'k' }, set: { n: 1 } }])).toBe(
      'side by side',
    );
  });

  test('keep a batch whole however long it has waited for its turn', async () => {
    await sql(`create table awaited (k text primary key, n int check (n >= 0)); insert into awaited values ('a', 0)`);
    const type = target.type([{ name: 'set', update: 'awaited', match: { k: 'k' }, set: { n: 'v' } }]);
    const bodies = [-1, 1, 2, 3].map((v) => ({ k: 'a', v }));
    const plan = await loadPlan(target.db, type);

    const { running } = await target.db.transaction(async (otherWorker) => {
      await otherWorker.query(`select ${lockCalls(plan, false, 'transaction')}`);
      const running = new TypeRunner(target.db, type).run(jobsOf(type, bodies));
      await until('the batch waits', async () => (await column(WAITS_FOR_A_LOCK))[0] !== '0');

      const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 3000);
      onTestFinished(() => clock.mockRestore());
      return { running };
    });

    expect((await running).map(({ kind }) => kind)).toEqual(['dead', 'succeeded', 'succeeded', 'succeeded']);
  });

  test('run again, with no attempt spent, when their own SQL deadlocks', async () => {
    await sql(`create table crossed (k text primary key, n int); insert into crossed values ('a', 0), ('b', 0)`);
    const add = (name, test) => ({ name, sql: `update crossed set n = n + 1 where k ${test} :k`, params: { k: 'k' } });
    await race([add('own', '='), PAUSE, add('other', '<>')], undefined, [{ k: 'a' }, { k: 'b' }]);

    expect(await column('select n from crossed')).toEqual(['2', '2']);
    expect(await column('select max(attempts) from rowgate.messages')).toEqual(['1']);
  });

  test('never deadlock over hot rows that two types reach in opposite orders', async () => {
    const [workers, batches, size] = [4, 5, 20];
    await sql(`create table east (k text primary key, n int); create table west (like east including all);
      insert into east select k, 0 from generate_series(0, 6) k; insert into west select * from east`);

    // A deadlock would run its batch again, and so call this more than once for a message.
    let runs = 0;
    const scripts = { count: () => void runs++ };
    const add = (table) => ({ name: table, update: table, match: { k: 'k' }, set: { n: '$target.n + 1' } });
    const types = [
      ['east', 'west'],
      ['west', 'east'],
    ].map((tables) => target.type([{ name: 'count', script: 'count' }, ...tables.map(add)], {}, { scripts }));

    async function work(_, worker) {
      const type = types[worker % 2];
      const runner = new TypeRunner(target.db, type);

      for (let batch = 0; batch < batches; batch++) {
        const bodies = Array.from({ length: size }, (_, index) => ({ k: String((index * (worker + 1)) % 7) }));
        await runToTheEnd(runner, jobsOf(type, bodies, (worker * batches + batch) * size));
      }
    }
    await Promise.all(Array.from({ length: workers }, work));

    const total = workers * batches * size;
    expect(await column('select sum(n) from east union all select sum(n) from west')).toEqual([`${total}`, `${total}`]);
    expect(runs).toBe(total);
  });
});
