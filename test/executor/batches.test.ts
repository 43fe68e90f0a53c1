import { expect, test } from 'vitest';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { jobsOf, runToTheEnd } from '../support/run-type.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';

const many = (count, body) => Array.from({ length: count }, (_, index) => body(index));

describeWith(['postgres'], 'the batch driver', () => {
  const target = useTarget();
  const { type, run, column } = target;
  const sql = (text) => target.database.sql(text);

  test('a backlog shares one statement for each step, and one commit', async () => {
    await sql('create table shared_parent (id serial primary key, k text unique); create table shared_child (id int)');
    const steps = [
      { name: 'find', seek: 'shared_parent', match: { k: 'k' }, on: { one: { goto: 'child' } } },
      { name: 'add', insert: 'shared_parent', set: { k: 'k' } },
      { name: 'child', insert: 'shared_child', set: { id: 'COALESCE($find.id, $add.id)' } },
    ];
    await run(
      type(steps),
      many(200, (index) => ({ k: `k${index % 40}` })),
    );

    const statements = 'count(distinct (xmin::text, cmin::text))';
    expect(await column(`select count(*), ${statements} from shared_parent`)).toEqual(['40', '1']);
    expect(await column(`select count(*), count(distinct id), ${statements} from shared_child`)).toEqual([
      '200',
      '40',
      '1',
    ]);
  });

  test('many bad rows fail alone, and keep no transaction over 64 savepoints', async () => {
    await sql('create table sieve (v int check (v >= 0), tx xid8 default pg_current_xact_id())');
    const bodies = many(400, (index) => ({ v: index % 3 === 0 ? -1 : index }));
    const kinds = await run(type([{ name: 'add', insert: 'sieve', set: { v: 'v' } }]), bodies);

    expect(kinds).toEqual(bodies.map(({ v }) => (v < 0 ? 'dead' : 'succeeded')));
    const [most] = await column('select count(distinct xmin::text) from sieve group by tx order by 1 desc limit 1');
    expect(Number(most)).toBeLessThanOrEqual(64);
  });

  test('of two rows that insert one unique value, the later fails', async () => {
    await sql('create table once (k text unique, v int)');
    const bodies = many(100, (index) => ({ k: `k${index === 90 ? 3 : index}`, v: index }));
    const kinds = await run(type([{ name: 'add', insert: 'once', set: { k: 'k', v: 'v' } }]), bodies);
    expect([kinds.indexOf('dead'), kinds.lastIndexOf('dead')]).toEqual([90, 90]);
  });

  test('a child does not get in on a parent that a later message inserts', async () => {
    await sql('create table up (k text primary key); create table down (k text references up)');
    const steps = [
      { name: 'parent', insert: 'up', set: { k: 'k' }, when: 'v = 1' },
      { name: 'child', insert: 'down', set: { k: 'k' }, when: 'v = 2' },
    ];
    const bodies = [
      { k: 'a', v: 2 },
      { k: 'a', v: 1 },
      { k: 'a', v: 2 },
    ];
    expect(await run(type(steps), bodies)).toEqual(['dead', 'succeeded', 'succeeded']);
  });

  test('a deferred key is checked at the end of each row, and holds up no batch', async () => {
    await sql(`create table late_up (k text primary key);
      create table late_down (k text references late_up deferrable initially deferred)`);
    const steps = [
      { name: 'child', insert: 'late_down', set: { k: 'k' } },
      { name: 'parent', insert: 'late_up', set: { k: 'k' }, when: 'v = 1' },
    ];
    const bodies = [{ k: 'a' }, { k: 'a', v: 1 }, { k: 'a' }];
    expect(await run(type(steps), bodies)).toEqual(['dead', 'succeeded', 'succeeded']);

    await run(
      type(steps),
      many(50, () => ({ k: 'a' })),
    );
    expect(
      await column('select count(*) from late_down group by xmin::text, cmin::text order by 1 desc limit 1'),
    ).toEqual(['50']);
  });

  test('the inserts of a long loop share statements, though the message is alone', async () => {
    await sql(
      `create table long_known (k text); insert into long_known values ('a'); create table long_lines (k text)`,
    );
    const steps = [
      { name: 'find', seek: 'long_known', match: { k: 'item' } },
      { name: 'add', insert: 'long_lines', set: { k: '$find.k' } },
    ];
    await run(type([{ name: 'each', forEach: 'items', as: 'item', steps }]), [{ items: Array(600).fill('a') }]);
    expect(await column('select count(k), count(distinct cmin::text) from long_lines')).toEqual(['600', '2']);
  });

  test("a row's lookups see what the trigger of the row before it wrote, though they are sent early", async () => {
    await sql(`create table tally (k text, v int); insert into tally values ('a', 0);
      create table bump (k text); create table told (v int);
      create function count_bump() returns trigger language plpgsql as 'begin update tally set v = v + 1; return new; end';
      create trigger count_bump after insert on bump for each row execute function count_bump()`);
    const steps = [
      { name: 'find', seek: 'tally', match: { k: 'k' } },
      { name: 'bump', insert: 'bump', set: { k: 'k' } },
      { name: 'again', insert: 'bump', set: { k: 'k' }, when: 'v = 1' },
      { name: 'tell', insert: 'told', set: { v: '$find.v + 0 * LEN($bump.k)' } },
    ];
    await run(
      type(steps),
      [0, 0, 0, 1, 0, 0].map((v) => ({ k: 'a', v })),
    );
    expect(await column('select v from told order by v')).toEqual(['0', '1', '2', '3', '5', '6']);
  });

  test('a value is not free for a row until an earlier one has given it up', async () => {
    await sql(`create table seat (id int primary key, k text unique); insert into seat values (1, 'a')`);
    const steps = [
      { name: 'leave', delete: 'seat', match: { id: 1 }, when: 'v = 1' },
      { name: 'take', insert: 'seat', set: { id: 'v', k: 'k' }, when: 'v > 1' },
    ];
    const bodies = [{ k: 'a', v: 2 }, { v: 1 }, { k: 'a', v: 3 }];
    expect(await run(type(steps), bodies)).toEqual(['dead', 'succeeded', 'succeeded']);
  });

  test('each row gets its own result when a trusted trigger drops some inserts', async () => {
    await sql(`
      create table picky (v int); create table picked (what text);
      create function odd_only() returns trigger language plpgsql as 'begin return case when new.v % 2 = 1 then new end; end';
      create trigger odd_only before insert on picky for each row execute function odd_only()`);
    const steps = [
      { name: 'add', insert: 'picky', set: { v: 'v' }, independent: true },
      { name: 'note', insert: 'picked', set: { what: "v & '=' & $add.v" } },
    ];
    await run(
      type(steps),
      many(12, (v) => ({ v })),
    );
    expect((await column('select what from picked')).sort()).toEqual(many(12, (v) => `${v}=${v % 2 ? v : ''}`).sort());
  });

  test.each([
    [
      'a partitioned table',
      'parted',
      `create table parted (k text, v int) partition by list (k);
      create table parted_a partition of parted for values in ('a'); create table parted_rest partition of parted default`,
    ],
    ['a view', 'shown', 'create table hidden (k text, v int); create view shown as select * from hidden'],
    [
      'a quoted name in another schema',
      'Other.Order',
      'create schema "Other"; create table "Other"."Order" (k text, v int)',
    ],
    [
      'columns of domains',
      'domained',
      'create domain word as varchar(3); create domain short as word; create table domained (k short, v int)',
    ],
  ])('an upsert counts up in %s', async (_, table, schema) => {
    await sql(schema);
    const steps = [{ name: 'count', upsert: table, match: { k: 'k' }, set: { v: 'COALESCE($target.v, 0) + 1' } }];
    await run(
      type(steps),
      [...'abab', 'a'].map((k) => ({ k })),
    );

    const quoted = table
      .split('.')
      .map((part) => `"${part.replaceAll('"', '""')}"`)
      .join('.');
    expect(await column(`select k || v from ${quoted} order by k`)).toEqual(['a3', 'b2']);
  });

  test('every form of match finds what it should', async () => {
    await sql(`create table forms (k text, v int); create table formed (what text);
      insert into forms values ('Apple', 1), ('apple', 2), ('pear', 3), (null, 4)`);
    const matches = [
      { k: { ignoreCase: 'k' } },
      { k: { like: "'%p%'" }, v: { gt: 'v' } },
      { k: { isNull: true } },
      { k: { isNull: false }, v: { ne: 'v' } },
      { v: { lte: 'v' } },
      { k: 'doc.absent' },
    ];
    const seeks = matches.map((match, index) => ({
      name: `s${index}`,
      seek: 'forms',
      match,
      on: { many: { then: 'continue' } },
    }));
    const what = seeks.map(({ name }) => `ROWCOUNT($${name})`).join(' & ');
    await run(type([...seeks, { name: 'note', insert: 'formed', set: { what } }]), [{ k: 'APPLE', v: 2 }]);
    expect(await column('select what from formed')).toEqual(['211220']);
  });

  test('scripts of different rows run side by side', async () => {
    let started = 0;
    let open;
    const allStarted = new Promise((resolve) => (open = resolve));
    const meet = () => {
      if (++started === 5) open();
      return allStarted;
    };
    const kinds = await run(
      type([{ name: 'call', script: 'meet' }], {}, { scripts: { meet } }),
      many(5, (v) => ({ v })),
    );
    expect(kinds).toEqual(Array(5).fill('succeeded'));
  });

  test('only the message whose statement times out is retried', async () => {
    const slow = type([{ name: 'wait', sql: 'select pg_sleep(:v)', params: { v: 'v' } }], { timeout: '1500ms' });
    expect(await run(slow, [{ v: 0 }, { v: 60 }, { v: 0 }])).toEqual(['succeeded', 'retry', 'succeeded']);
  });

  test('a column that changes its type rejects no row', async () => {
    await sql('create table changing (k int)');
    const changing = type([{ name: 'add', insert: 'changing', set: { k: 'k' } }]);
    const runner = new TypeRunner(target.db, changing);
    await runToTheEnd(runner, jobsOf(changing, [{ k: '1' }]));

    await sql('alter table changing alter k type text');
    expect(await runToTheEnd(runner, jobsOf(changing, [{ k: 'word' }], 1))).toEqual(['succeeded']);
  });

  test('a type is checked against the catalog, with the nearest names', async () => {
    await sql('create table checked (amount int, twice int generated always as (amount * 2) stored)');
    const load = (step) => loadPlan(target.db, type([{ name: 'add', ...step }]));

    await expect(load({ insert: 'chekced', set: { amount: 1 } })).rejects.toThrow(/:1:\d+ .*Did you mean "checked"/);
    await expect(load({ insert: 'checked', set: { amont: 1 } })).rejects.toThrow('Did you mean "amount"');
    await expect(load({ insert: 'checked', set: { twice: 1 } })).rejects.toThrow('generated column');
  });
});
