import { describe, expect, onTestFinished, test } from 'vitest';
import { csv, workshops } from '../checks/workshop.js';
import { tally, times, trigger, untilBlocked } from './support.js';

const setUp = workshops();
const source = { fields: { v: 'integer' } };
const TRAIL = 'create table trail (v int, note text);';
const ADD = { name: 'add', insert: 'trail', set: { v: 'v' } };
const type = { source, steps: [ADD] };
const BODIES = times(8, (v) => ({ v }));

describe('no message holds its type', () => {
  const onThird = (statement: string) =>
    TRAIL + trigger('guard', 'before insert', 'trail', `if new.v = 3 then ${statement}; end if`);

  test.each(['40001', '40P01', '42501', '42P01', '53100', '57014', '57P01', '08006', '25P02', '25006', '55P03'])(
    'by a trigger that raises %s',
    async (code) => {
      const { send, rows } = await setUp(onThird(`raise 'No' using errcode = '${code}'`), { type });

      expect(tally(await send(BODIES))).toEqual({ succeeded: 7, dead: 1 });
      expect(await rows('select code from rowgate.error_log')).toEqual([code]);
    },
  );

  test.each(["execute 'select from nowhere'", 'perform from nowhere'])(
    'by a trigger that does "%s"',
    async (statement) => {
      const { send, rows } = await setUp(onThird(statement), { type });
      const kinds = await send(BODIES);

      expect(kinds.filter((kind) => kind !== 'succeeded')).toEqual([expect.stringMatching(/^(retry|dead)$/)]);
      expect(await rows('select count(*), count(distinct v) from trail')).toEqual(['7|7']);
    },
  );
});

test('the search for a failing row writes nothing once another error has ended its transaction', async () => {
  // The search goes by pairs. The second pair ends it, while the third is yet to fail and be searched in turn.
  const guard = `if new.v = 3 then perform from nowhere; end if;
    if new.v = 6 then perform pg_sleep(0.05); end if;
    if new.v in (1, 6) then raise 'No'; end if`;
  const { send, rows } = await setUp(TRAIL + trigger('guard', 'before insert', 'trail', guard), {
    type: { source, steps: [{ ...ADD, independent: true }] },
  });
  await send(BODIES);

  expect(await rows('select v from trail order by v')).toEqual(['2', '4', '5', '7', '8']);
});

test('a table that is published with no replica identity holds the type, until it has one', async () => {
  const steps = [{ name: 'mark', update: 'trail', match: { v: 'v' }, set: { note: "'seen'" } }];
  const { send, sql, rows } = await setUp(`${TRAIL} insert into trail values (1), (2)`, { type: { source, steps } });
  await send([{ v: 1 }]);

  await sql('create publication feed for table trail');
  await expect(send([{ v: 2 }])).rejects.toThrow('replica identity');
  expect(await rows('select status from rowgate.messages')).toEqual(['succeeded']);

  await sql('alter table trail replica identity full');
  expect(await send([{ v: 2 }])).toEqual(['succeeded']);
});

test.each(['drop table copies', 'alter table copies rename v to w'])(
  'a trigger that "%s" breaks for every message holds the type',
  async (migration) => {
    const copy = trigger('keep', 'after insert', 'trail', 'insert into copies (v) values (new.v)');
    const { send, sql, rows } = await setUp(`${TRAIL} create table copies (v int); ${copy}`, { type });
    await send([{ v: 0 }]);

    await sql(migration);
    await expect(send(BODIES)).rejects.toThrow('copies');
    expect(await rows('select status from rowgate.messages')).toEqual(['succeeded']);
  },
);

test('a load in one transaction that times out stops, and says why', async () => {
  const steps = [{ name: 'nap', sql: 'select pg_sleep(:v - 1)', params: { v: 'v' } }];
  const { run, rows } = await setUp('', { type: { source, steps, commit: 'message', timeout: '200ms' } });

  expect(await run(csv('v', 2, String))).toMatchObject({ status: 'failed', reason: expect.stringContaining('200 ms') });
  expect(await rows("select from rowgate.loads where status = 'running'")).toEqual([]);
});

test('an upsert that loses a race with another program changes that row', async () => {
  const steps = [{ name: 'save', upsert: 'trail', match: { v: 'v' }, set: { note: "'ours'" } }];
  const schema = `${TRAIL} create unique index on trail (v); ${trigger('idle', 'before update', 'trail', "execute 'select'")}`;
  const { send, sql, rows, connect } = await setUp(schema, { type: { source, steps } });
  const other = await connect();

  await other.query("begin; insert into trail values (1, 'theirs')");
  const sending = send([{ v: 1 }]);
  await untilBlocked(sql);
  await other.query('commit');

  expect(await sending).toEqual(['succeeded']);
  expect(await rows('select note from trail')).toEqual(['ours']);
});

test('a message with many duplicate keys that it passes over succeeds, and in one attempt', async () => {
  const passOver = { failure: { then: 'continue', log: false, transaction: 'none' } };
  const steps = [
    { name: 'save', upsert: 'trail', match: { v: 'v' }, set: { note: "'ours'" } },
    { name: 'note', insert: 'seen', set: { v: 'MOD(v, 2)' }, on: passOver },
  ];
  const schema = `${TRAIL} create table seen (v int primary key);`;
  const { send, rows } = await setUp(schema, { type: { source, steps, commit: 'message' } });

  expect(await send([times(60, (v) => ({ v }))])).toEqual(['succeeded']);
  expect(await rows('select (select count(*) from trail), (select count(*) from seen)')).toEqual(['60|2']);
});

test('a row that runs again after a duplicate key does not take a failed step a second time', async () => {
  const taken = { failure: { then: 'continue', log: false, transaction: 'none' } };
  const steps = [
    // This fails while the parent is missing, and would succeed on the row's own later commit.
    { name: 'early', insert: 'child', set: { v: 'v' }, on: taken },
    { name: 'parent', insert: 'parent', set: { v: 'v' } },
    { name: 'save', upsert: 'trail', match: { v: 'v' }, set: { note: "'taken'" }, on: taken },
  ];
  const schema = `${TRAIL} create unique index on trail (note); insert into trail values (0, 'taken');
    create table parent (v int primary key); create table child (v int references parent);
    ${trigger('idle', 'before update', 'trail', "execute 'select'")}`;
  const { send, rows } = await setUp(schema, { type: { source, steps, commit: 'step' } });

  expect(await send([{ v: 1 }])).toEqual(['succeeded']);
  expect(await rows('select (select count(*) from parent), (select count(*) from child)')).toEqual(['1|0']);
});

test('a last row with a duplicate key is rejected, though a clock in another key has the rows before it commit first', async () => {
  const steps = [
    { name: 'mark', update: 'trail', match: { v: 'v' }, set: { note: "'seen'" }, when: 'v = 1' },
    { name: 'again', update: 'trail', match: { v: 'v' }, set: { note: "'twice'" }, when: 'v = 1' },
    { name: 'copy', insert: 'copies', set: { v: 'v' } },
  ];
  const schema = `${TRAIL} insert into trail values (1); create table copies (v int);
    create table seen (v int primary key); insert into seen values (2);
    create table history (v int, at timestamptz default now(), primary key (v, at));
    ${trigger('keep', 'after update', 'trail', 'insert into history values (new.v)')}
    ${trigger('note', 'after insert', 'copies', 'insert into seen values (new.v)')}`;
  const { send, rows } = await setUp(schema, { type: { source, steps } });

  expect(tally(await send(times(3, () => [{ v: 1 }, { v: 2 }])))).toEqual({ dead: 3 });
  expect(await rows('select code, count(*) from rowgate.error_log group by 1')).toEqual(['23505|6']);
});

describe('a plan does not outlive', () => {
  const HARMLESS = `create function label() returns text language plpgsql as $$ begin return 'old'; end $$;
    ${trigger('fill', 'before insert', 'trail', 'new.note = label()')}`;
  /** Rows that shared a transaction would see each other's setting. */
  const COUNT = "set_config('shop.seen', coalesce(current_setting('shop.seen', true), '') || 'x', true)";
  const MIGRATIONS = {
    'a function that a trigger calls': `create or replace function label() returns text language plpgsql
      as $$ begin return ${COUNT}; end $$`,
    "a trigger's function": trigger('fill', 'before insert', 'trail', `new.note = ${COUNT}`),
    "a table's triggers": trigger('later', 'before insert', 'trail', `new.note = ${COUNT}`),
  };

  describe.each(Object.entries(MIGRATIONS))('%s', (_, migration) => {
    const NOTES = 'select note, count(*) from trail where v > 0 group by 1';

    test('between batches', async () => {
      const { send, sql, rows } = await setUp(TRAIL + HARMLESS, { type });
      await send([{ v: 0 }]);
      await sql(migration);
      await send(BODIES);
      expect(await rows(NOTES)).toEqual(['x|8']);
    });

    test("while a batch waits for the migration's lock", async () => {
      const { send, sql, rows, connect } = await setUp(TRAIL + HARMLESS, { type });
      const migrator = await connect();
      await send([{ v: 0 }]);

      await migrator.query(`begin; lock table trail; ${migration}`);
      const sending = send(BODIES);
      await untilBlocked(sql);
      await migrator.query('commit');

      await sending;
      expect(await rows(NOTES)).toEqual(['x|8']);
    });
  });

  test('the table that a name stands for', async () => {
    const { send, sql, rows } = await setUp(`${TRAIL} create schema authorization current_user`, { type });
    onTestFinished(() => sql(`do $$ begin execute format('drop schema %I cascade', current_user); end $$`));
    for (const v of [1, 2]) await send([{ v }]);

    await sql(TRAIL);
    await send([{ v: 3 }]);
    expect(await rows('select count(*), (select max(v) from trail) from public.trail')).toEqual(['2|3']);
  });

  test("a column's type", async () => {
    const { send, sql, rows } = await setUp('create table trail (v real)', { type });
    await send([{ v: 0 }]);
    await sql('alter table trail alter v type bigint');
    await send([{ v: 123456789 }]);
    expect(await rows('select max(v) from trail')).toEqual(['123456789']);
  });
});

test('an ANALYZE between two messages has neither of them run twice', async () => {
  const { send, sql, rows } = await setUp('create table trail (n serial, v int)', { type });
  for (const v of [1, 2, 3, 4]) {
    await send([{ v }]);
    if (v === 2) await sql('analyze trail');
  }
  expect(await rows('select n from trail order by v')).toEqual(['1', '2', '3', '4']);
});

describe('concurrency', () => {
  const fields = { k: 'text', v: 'integer' };

  test('lets code that cannot be read run side by side, and keeps the order of each key', async () => {
    // The first two transactions each wait here until the other has come.
    const meet = `execute 'select nextval(''arrivals'')';
      while (select last_value from arrivals) < 2 loop perform pg_sleep(0.005); end loop`;
    const { send, rows } = await setUp(
      `create sequence arrivals; create table trail (n serial, k text, v int);
       ${trigger('meet', 'before insert', 'trail', meet)}`,
      { type: { source: { fields }, key: 'k', concurrency: 2, steps: [{ ...ADD, set: { k: 'k', v: 'v' } }] } },
    );
    await send([1, 2, 3].flatMap((v) => ['a', 'b', 'c'].map((k) => ({ k, v }))));

    const orders = "select string_agg(v::text, '' order by n) from trail group by k";
    expect(await rows(orders)).toEqual(['123', '123', '123']);
  });

  test('only caps a type whose code can be read, so messages for one row keep their order', async () => {
    const steps = [
      { name: 'mark', sql: "select set_config('shop.branch', 'north', true)" },
      { name: 'add', update: 'trail', match: { v: '0' }, set: { note: '$target.note & v' } },
    ];
    const { send, rows } = await setUp(`${TRAIL} insert into trail values (0, '')`, {
      type: { source, concurrency: 4, steps },
    });
    await send(BODIES);
    expect(await rows('select note from trail')).toEqual(['12345678']);
  });
});
