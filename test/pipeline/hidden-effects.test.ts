import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { csv, workshops } from '../checks/workshop.js';
import { tally, times, trigger } from './support.js';

const setUp = workshops();
const source = { fields: { k: 'text', v: 'integer' } };
const TRANSACTIONS = 'select count(distinct xmin::text) from rowgate.message_records';

describe('a message sees what earlier ones did', () => {
  test('through a view over a function', async () => {
    const { send, rows } = await setUp(
      `create table bookings (room text, beds int);
       create function free_beds(r text) returns bigint language sql immutable
         as 'select 7 - coalesce(sum(beds), 0) from bookings where room = r';
       create view rooms as select room, free_beds(room) as free from (values ('a')) v (room)`,
      {
        type: {
          source,
          steps: [
            { name: 'room', seek: 'rooms', match: { room: 'k' } },
            { name: 'book', when: '$room.free >= v', insert: 'bookings', set: { room: 'k', beds: 'v' } },
          ],
        },
      },
    );
    await send(times(12, () => ({ k: 'a', v: 3 })));
    expect(await rows('select free from rooms')).toEqual(['1']);
  });

  test('through a check constraint that calls a function', async () => {
    const { send } = await setUp(
      `create table guests (k text);
       create function has_room() returns bool language sql stable as 'select count(*) < 4 from guests';
       alter table guests add check (has_room())`,
      { type: { source, steps: [{ name: 'add', insert: 'guests', set: { k: 'k' } }] } },
    );
    expect(tally(await send(times(10, (n) => ({ k: `g${n}` }))))).toEqual({ succeeded: 4, dead: 6 });
  });

  test('in a check, where SQL has removed the row', async () => {
    const { send } = await setUp(`create table tickets (k text primary key); insert into tickets values ('a'), ('b')`, {
      type: {
        source,
        checks: [{ name: 'valid', references: 'tickets', match: { k: 'k' } }],
        steps: [{ name: 'use', sql: 'delete from tickets where k = :k', params: { k: 'k' } }],
      },
    });
    expect(await send([{ k: 'a' }, { k: 'a' }, { k: 'b' }])).toEqual(['succeeded', 'dead', 'succeeded']);
  });
});

describe('sql steps whose parameters are their keys', () => {
  test('share transactions, and keep the order of each key', async () => {
    const { send, rows } = await setUp(`create table tills (k text primary key, total int)`, {
      type: {
        source,
        steps: [
          { name: 'find', sql: 'select total from tills where k = :k', params: { k: 'k' } },
          {
            name: 'open',
            when: 'ROWCOUNT($find) = 0',
            sql: 'insert into tills (k, total) values (:k, :v)',
            params: { k: 'k', v: 'v' },
          },
          {
            name: 'add',
            when: 'ROWCOUNT($find) = 1',
            sql: 'update tills set total = :total where k = :k',
            params: { k: 'k', total: '$find.total * 10 + v' },
          },
        ],
      },
    });
    // Batches are sized by how long earlier ones took, so the first is small, and a busy machine would shrink the rest.
    const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now());
    onTestFinished(() => clock.mockRestore());
    await send([{ k: 'first', v: 1 }]);

    await send([1, 2, 3].flatMap((v) => times(20, (n) => ({ k: `t${n}`, v }))));
    expect(await rows(`select total, count(*) from tills where k <> 'first' group by 1`)).toEqual(['123|20']);
    expect(await rows(`${TRANSACTIONS} where key <> 'm0'`)).toEqual(['1']);
  });
});

describe('what waits for the commit', () => {
  const steps = [
    { name: 'child', insert: 'lines', set: { k: 'k' } },
    { name: 'parent', when: 'v > 0', insert: 'heads', set: { k: 'k' } },
  ];

  test("a deferred key is checked at each message's end, and no later message makes up for it", async () => {
    const { send, rows } = await setUp(
      `create table heads (k text primary key); create table lines (k text references heads deferrable initially deferred)`,
      { type: { source, steps } },
    );
    const bodies = [
      { k: 'a', v: 1 },
      { k: 'b', v: 0 },
      { k: 'b', v: 1 },
    ];
    expect(await send(bodies)).toEqual(['succeeded', 'dead', 'succeeded']);
    expect(await rows('select k from lines order by 1')).toEqual(['a', 'b']);
  });

  test('a deferred trigger runs once, after all the steps, and fails only its message', async () => {
    const { send, rows } = await setUp(
      `create table heads (k text); create table lines (k text); create table seen (k text);
       create function has_head() returns trigger language plpgsql as $$ begin
         if not exists (select from heads where k = new.k) then raise 'No head'; end if;
         insert into seen values (new.k); return null; end $$;
       create constraint trigger has_head after insert on lines deferrable initially deferred
         for each row execute function has_head()`,
      { type: { source, steps } },
    );
    expect(await send([1, 0, 2].map((v) => ({ k: `k${v}`, v })))).toEqual(['succeeded', 'dead', 'succeeded']);
    expect(await rows('select k from seen order by 1')).toEqual(['k1', 'k2']);
  });

  test('a namesake of the key on another table plays no part', async () => {
    const { send, rows } = await setUp(
      `create table heads (k text primary key); insert into heads values ('a');
       create table notes (k text constraint head references heads);
       create table lines (k text constraint head references heads deferrable initially deferred)`,
      { type: { source, steps: steps.slice(0, 1) } },
    );
    expect(tally(await send(times(20, () => ({ k: 'a' }))))).toEqual({ succeeded: 20 });
    expect(await rows(TRANSACTIONS)).toEqual(['1']);
  });
});

describe.each(['messages', 'rows of a message', 'rows of a file'])('among %s', (among) => {
  /** Row 1 and row 3 leave something behind, and the others do not. Gives what the default of each row saw. */
  async function seenAfter(leave: string, seen: string, schema = ''): Promise<string[]> {
    const { send, run, rows } = await setUp(
      `${schema}; create table trail (v int, seen text default (${seen})); grant usage on schema public to public;
       grant all on trail to public`,
      {
        type: {
          source,
          steps: [
            { name: 'leave', when: 'v = 1 OR v = 3', sql: leave },
            { name: 'add', insert: 'trail', set: { v: 'v' } },
          ],
        },
      },
    );
    const bodies = times(4, (v) => ({ v }));
    if (among === 'rows of a file') await run(csv('v', 4, String));
    else await send(among === 'messages' ? bodies : [bodies]);
    return rows('select seen from trail order by v');
  }

  const OWN = ['true', 'false', 'true', 'false'];
  const IS_SET = `coalesce(current_setting('shop.branch', true), '') = 'north'`;

  test.each([
    ["select set_config('shop.branch', 'north', true)", IS_SET],
    ["select set_config('shop.branch', 'north', false)", IS_SET],
    ['set local role pg_monitor', "current_user = 'pg_monitor'"],
    ['set local session authorization pg_monitor', "current_user = 'pg_monitor'"],
    ['create temp table scratch (n int)', "to_regclass('pg_temp.' || 'scratch') is not null"],
  ])('"%s" does not reach the next', async (leave, seen) => {
    expect(await seenAfter(leave, seen)).toEqual(OWN);
  });

  test("a trigger's setting does not reach the next", async () => {
    const schema = `create table other (); ${trigger('mark', 'before insert', 'other', "set shop.branch = 'north'")}`;
    expect(await seenAfter('insert into other default values', IS_SET, schema)).toEqual(OWN);
  });
});

test('a load in one transaction keeps the role that a step took, from page to page', async () => {
  const { run, rows } = await setUp(
    `create table trail (v int, who text default current_user);
     grant usage on schema public to public; grant all on trail to public`,
    {
      type: {
        source: { ...source, query: 'select generate_series(1, 1001) as v' },
        commit: 'message',
        steps: [
          { name: 'become', when: 'v = 1', sql: 'set local role pg_monitor' },
          { name: 'add', insert: 'trail', set: { v: 'v' } },
        ],
      },
    },
  );
  expect(await run()).toMatchObject({ status: 'success' });
  expect(await rows('select who, count(*) from trail group by 1')).toEqual(['pg_monitor|1001']);
});

test('rows that each read many rows are spread over transactions', async () => {
  const { send, rows } = await setUp(
    `create table pages (k text, body text); create table sizes (v int, length int);
     insert into pages select 'a', repeat('x', 100000) from generate_series(1, 10)`,
    {
      type: {
        source,
        steps: [
          { name: 'find', seek: 'pages', match: { k: 'k' }, on: { many: { then: 'continue' } } },
          {
            name: 'each',
            forEach: '$find',
            steps: [{ name: 'add', insert: 'sizes', set: { v: 'v', length: 'LEN(item.body)' } }],
          },
        ],
      },
    },
  );
  await send(times(40, (v) => ({ k: 'a', v })));

  expect(await rows('select count(*), count(distinct v), min(length) from sizes')).toEqual(['400|40|100000']);
  expect(await rows('select count(*) from rowgate.message_records group by xmin::text having count(*) > 20')).toEqual(
    [],
  );
});
