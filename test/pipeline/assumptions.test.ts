import { describe, expect, test } from 'vitest';
import { workshops } from '../checks/workshop.js';
import { tally, times, trigger } from './support.js';

const setUp = workshops();
const SCHEMA = `
  create table totals (id int primary key, total int);
  create table known (v int primary key);
  create table trail (n serial, v int, parent int references known deferrable initially deferred, note text);
  create sequence runs;
  insert into totals values (1, 0);
  insert into known values (0);`;

const type = {
  source: { fields: { v: 'integer', parent: 'integer' } },
  steps: [
    { name: 'count', when: 'v > 0', update: 'totals', match: { id: 1 }, set: { total: '$target.total + 1' } },
    { name: 'add', insert: 'trail', set: { v: 'v', parent: 'parent' } },
  ],
};
const BODIES = times(30, (v) => ({ v }));

/** Stands in for a cancel that arrives just as the next transaction begins. */
const LOSE_BEGIN = `if currval('runs') = 10 then
  execute (select format('deallocate %I', name) from pg_prepared_statements where statement ~ '^begin.*committed$'); end if`;

/** A type that has had hundreds of new ids, and then gains a trigger that Rowgate cannot read. */
async function withTrigger(body: string, { isPlanned = true, changes = {} } = {}) {
  const shop = await setUp(SCHEMA, { type: { ...type, ...changes } });
  await shop.send(times(300, () => ({ v: 0 })));
  await shop.sql(`${trigger('unread', 'before insert', 'trail', `execute 'select nextval(''runs'')'; ${body}`)}`);

  if (isPlanned) await shop.send([{ v: 0 }]);
  await shop.sql('truncate trail; alter sequence runs restart');

  const applied = () => shop.rows(`select string_agg(v::text, ',' order by n), (select total from totals) from trail`);
  return { ...shop, applied };
}

function allBut(...missing: number[]): string[] {
  const kept = BODIES.map(({ v }) => v).filter((v) => !missing.includes(v));
  return [`${kept.join()}|${kept.length}`];
}

describe('amid a backlog of messages that each have a transaction', () => {
  test('one whose last statement fails leaves nothing, and the others keep their order', async () => {
    const { send, applied } = await withTrigger(`if new.v in (10, 11, 29) then raise 'No'; end if`);

    expect(tally(await send(BODIES))).toEqual({ succeeded: 27, dead: 3 });
    expect(await applied()).toEqual(allBut(10, 11, 29));
  });

  test('so does one that breaks a deferred constraint', async () => {
    const { send, applied } = await withTrigger('null');

    expect(tally(await send(times(30, (v) => ({ v, parent: v === 12 ? 99 : 0 }))))).toEqual({ succeeded: 29, dead: 1 });
    expect(await applied()).toEqual(allBut(12));
  });

  test('one that fails only in the commit itself ends as a retry, and the others go on', async () => {
    const { send, sql, applied } = await withTrigger('null');
    await sql(`
      create function late() returns trigger language plpgsql as $$ begin
        if new.v < 0 then raise 'No'; end if;
        if new.v = 12 then set constraints all deferred; insert into trail (v) values (-1); end if;
        return null;
      end $$;
      create constraint trigger late after insert on trail initially deferred for each row execute function late()`);

    expect(tally(await send(BODIES))).toEqual({ succeeded: 29, retry: 1 });
    expect(await applied()).toEqual(allBut(12));
  });

  test('one whose session is ended runs again, in its place', async () => {
    const { send, applied } = await withTrigger(
      `if currval('runs') = 15 then perform pg_terminate_backend(pg_backend_pid()); end if`,
    );

    await expect(send(BODIES)).resolves.toEqual(times(30, () => 'succeeded'));
    expect(await applied()).toEqual(allBut());
  });

  test('one during which a table may have changed runs again, and commits once', async () => {
    const { send, rows, applied } = await withTrigger('if new.v = 10 then analyze totals; end if');

    expect(tally(await send(BODIES))).toEqual({ succeeded: 30 });
    expect(await applied()).toEqual(allBut());
    expect(await rows('select last_value > 30 from runs')).toEqual(['t']);
  });

  test('what a failed one, or a run by an outdated plan, left on its session does not reach the next', async () => {
    const { send, rows } = await withTrigger(
      `
      new.note = concat(current_setting('app.who', true),
        (select min(objid) from pg_locks where classid = 77 and pid = pg_backend_pid()));
      perform set_config('app.who', 'me', false), pg_advisory_lock(77, new.v);
      if new.v = 10 then raise 'No'; end if`,
      { isPlanned: false },
    );

    expect(tally(await send(BODIES))).toEqual({ succeeded: 29, dead: 1 });
    expect(await rows('select note, count(*) from trail group by 1')).toEqual(['|29']);
  });

  test('a trigger does not run for one that has been handled', async () => {
    const { send, sql, rows, applied } = await withTrigger('null');
    await sql(`update rowgate.message_records set key = 'm320', body_hash = null where key = 'm0'`);

    expect(tally(await send(BODIES))).toEqual({ succeeded: 29, duplicate: 1 });
    expect(await applied()).toEqual(allBut(20));
    expect(await rows('select last_value from runs')).toEqual(['29']);
  });

  test.each([
    ['a lookup', [{ name: 'look', seek: 'known', match: { v: 0 } }, ...type.steps]],
    ['a write', type.steps],
  ])('one whose BEGIN fails is not recorded outside a transaction, if it starts with %s', async (_, steps) => {
    const { send, applied } = await withTrigger(LOSE_BEGIN, { changes: { steps } });

    expect(tally(await send(BODIES))).toEqual({ succeeded: 30 });
    expect(await applied()).toEqual(allBut());
  });

  test("none runs twice because its time zone is not the server's", async () => {
    const { send, rows } = await withTrigger('null', { changes: { timezone: 'Pacific/Chatham' } });

    expect(tally(await send(BODIES))).toEqual({ succeeded: 30 });
    // Autovacuum may cost a message or two a second run.
    expect(await rows('select last_value < 35 from runs')).toEqual(['t']);
  });

  test('none runs once the type is disabled', async () => {
    const { send, applied } = await withTrigger(`if new.v = 10 then
      insert into rowgate.message_types (type, enabled) values ('t', false); end if`);

    expect(tally(await send(BODIES))).toEqual({ succeeded: 10, disabled: 20 });
    expect(await applied()).toEqual(['1,2,3,4,5,6,7,8,9,10|10']);
  });
});
