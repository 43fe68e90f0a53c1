import { expect, onTestFinished, test, vi } from 'vitest';
import { lockCalls } from '../../src/executor/locks.js';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { jobsOf, runToTheEnd } from '../support/run-type.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';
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
    const runner = new TypeRunner(target.db, secondType);
    let hasSteppedAside = false;
    const watched = {
      async run(jobs) {
        const settlements = await runner.run(jobs);
        hasSteppedAside ||= settlements[0].kind === 'postponed';
        return settlements;
      },
    };
    const second = runToTheEnd(watched, jobsOf(secondType, [bodies[1]], 1));
    const meeting = await until('the second worker has paused or waits', async () => {
      if (paused === 2) return 'side by side';
      return (hasSteppedAside || (await column(WAITS_FOR_A_LOCK))[0] !== '0') && 'one after the other';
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

  test('do not wait for each other over a key that both leave NULL', async () => {
    await sql('create table optional (k text, n int)');
    const steps = [
      { name: 'save', when: 'NOT ISNULL(k)', upsert: 'optional', match: { k: 'k' }, set: { n: 1 } },
      PAUSE,
    ];

    expect(await race(steps, steps, [{ k: null }, { k: null }])).toBe('side by side');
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

  test('hold no lock during a script that comes before the first statement', async () => {
    await sql('create table late (k text, n int)');
    expect(await race([PAUSE, { name: 'save', upsert: 'late', match: { k: 'k' }, set: { n: 1 } }])).toBe(
      'side by side',
    );
  });

  test.each([
    ['other keys, with no index', { k: 'k' }, { k: 'k' }, 'b', 'side by side'],
    ['one key', { k: 'k' }, { k: 'k' }, 'a', 'one after the other'],
    ['one key in two spellings', { k: { ignoreCase: 'k' } }, { k: { ignoreCase: 'k' } }, 'A', 'one after the other'],
    ['keys of different columns', { k: 'k' }, { other: 'k' }, 'b', 'one after the other'],
    ['a key and a range', { k: 'k' }, { k: { gte: 'k' } }, 'b', 'one after the other'],
  ])('a writer and a reader of one table by %s', async (_, written, read, k, meeting) => {
    await sql(`drop table if exists met; create table met (k text, other text, n int); insert into met values ('a')`);
    const writer = [{ name: 'save', update: 'met', match: written, set: { n: 1 } }, PAUSE];
    const reader = [{ name: 'find', seek: 'met', match: read }, PAUSE];

    expect(await race(writer, reader, [{ k: 'a' }, { k }])).toBe(meeting);
    expect(await race(reader, writer, [{ k }, { k: 'a' }])).toBe(meeting);
  });

  test('readers go side by side, whatever they look rows up by', async () => {
    await sql('create table read (k text, other text)');
    const readBy = (match) => [{ name: 'find', seek: 'read', match }, PAUSE];
    expect(await race(readBy({ k: 'k' }), readBy({ other: 'k' }))).toBe('side by side');
  });

  test('take whole tables while a worker of the first release is alive', async () => {
    await sql(`create table upgraded (k text, n int);
      insert into rowgate.workers values (gen_random_uuid(), 'old', 1, now(), now(), '{}', '[]')`);
    onTestFinished(() => sql('delete from rowgate.workers'));

    const steps = [{ name: 'save', upsert: 'upgraded', match: { k: 'k' }, set: { n: 1 } }, PAUSE];
    expect(await race(steps, steps, [{ k: 'a' }, { k: 'b' }])).toBe('one after the other');
  });

  test('go past a row that an application keeps locked, and keep the order of its messages', async () => {
    await sql(
      `create table kept (k text primary key, seen text); insert into kept select n, '' from generate_series(0, 9) n`,
    );
    const type = target.type([{ name: 'see', update: 'kept', match: { k: 'k' }, set: { seen: '$target.seen & v' } }]);
    const jobs = jobsOf(
      type,
      Array.from({ length: 30 }, (_, n) => ({ k: String(n % 10), v: Math.floor(n / 10) })),
    );
    const runner = new TypeRunner(target.db, type);

    const { running } = await target.db.transaction(async (application) => {
      await application.query(`set local application_name = 'shop'; update kept set seen = 'x' where k = '3'`);
      const running = runToTheEnd(runner, jobs);

      await until(
        'the others are done',
        async () => (await column(`select count(*) from kept where seen = '012'`))[0] === '9',
      );
      await until('the holder is known', () => runner.lockWait?.application === 'shop');
      return { running };
    });

    expect(await running).toEqual(Array(30).fill('succeeded'));
    expect(await column(`select seen from kept where k = '3'`)).toEqual(['x012']);
    expect(await column(`select max(attempts) from rowgate.messages where type = '${type.name}'`)).toEqual(['1']);
  });

  test('keep a batch whole however long it has waited for its table', async () => {
    await sql(`create table awaited (k text primary key, n int check (n >= 0)); insert into awaited values ('a', 0)`);
    const type = target.type([{ name: 'set', update: 'awaited', match: { k: 'k' }, set: { n: 'v' } }]);
    const bodies = [-1, 1, 2, 3].map((v) => ({ k: 'a', v }));
    const plan = await loadPlan(target.db, type);

    const { running } = await target.db.transaction(async (otherWorker) => {
      await otherWorker.query(`select ${lockCalls(plan, 'exclusive')}`);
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
