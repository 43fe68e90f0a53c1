import { expect, test } from 'vitest';
import { csv, EMPLOYEE, STAFF, workshops } from '../../checks/workshop.js';
import { until } from '../../support/wait.js';

const setUp = workshops();
const LOADED = 'select id, name from employee order by id, name';
const OPEN = 'select (select count(*) from rowgate.dead_letters), (select count(*) from rowgate.rejected_rows)';
const ADD_DEPARTMENT = 'insert into department values (20)';
const T = { type: 't' };
const WAITING = `select pid from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;

test('recycling and replaying at the same moment apply each row once', async () => {
  const { send, sql, admin, work, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await send(Array.from({ length: 20 }, (_, n) => [{ id: 2 * n }, { id: 2 * n + 1, departmentId: 20 }]));
  await sql(ADD_DEPARTMENT);

  async function replay(): Promise<void> {
    while ((await admin('replayDead', { ...T, limit: 3 })).replayed > 0) await work();
  }
  await Promise.all([admin('recycleRejected', T), replay(), admin('recycleRejected', T)]);
  await work();

  expect(await rows('select count(*), count(distinct id) from employee')).toEqual(['40|40']);
  expect(await rows(OPEN)).toEqual(['0|0']);
});

test('a replay that Postgres ends for a deadlock runs again', async () => {
  const { send, admin, rows, connect } = await setUp(STAFF, { type: EMPLOYEE });
  for (const id of [0, 1, 2]) await send([{ id, departmentId: 20 }]);

  const [gate, rival] = [await connect(), await connect()];
  const lock = (key: string) => `select from rowgate.message_records where key = '${key}' for update`;
  const untilWaiting = (count: number) => until(`${count} wait`, async () => (await rows(WAITING)).length === count);

  await gate.query(`begin; ${lock('m1')}`);
  await rival.query(`begin; set local deadlock_timeout = '1h'; ${lock('m2')}`);
  const replaying = admin('replayDead', T);
  await untilWaiting(1);
  const crossing = rival.query(`${lock('m0')}; commit`);
  await untilWaiting(2);
  await gate.query('commit');

  await crossing;
  expect(await replaying).toMatchObject({ replayed: 3 });
});

test('a replay leaves out the rows that were recycled or discarded, and runs the rest', async () => {
  const { send, sql, admin, work, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await send([[30, 40, 20].map((departmentId, index) => ({ id: index + 1, departmentId }))]);
  await sql(ADD_DEPARTMENT);

  expect(await admin('recycleRejected', T)).toMatchObject({ status: 'failed', loaded: 1, rejected: 2 });
  await admin('discardRejected', { search: 'id 40' });
  await sql('insert into department values (30), (40)');
  await admin('replayDead', T);

  expect(await work()).toEqual(['succeeded']);
  expect(await rows(LOADED)).toEqual(['1|', '3|']);
});

test('an edited row takes the rest of an all-or-nothing message with it', async () => {
  const { send, admin, rows } = await setUp(STAFF, { type: { ...EMPLOYEE, commit: 'message' } });
  await send([[{ id: 1 }, { id: 2, salary: -5 }, { id: 3 }]]);

  const [rejected] = (await admin('listRejected', {})).rows;
  await admin('editRejected', { id: rejected?.id ?? '', set: { Salary: '5', name: 'Bob' } });

  expect(await admin('recycleRejected', T)).toMatchObject({ status: 'success', loaded: 3 });
  expect(await rows(LOADED)).toEqual(['1|', '2|Bob', '3|']);
  expect(await rows('select status from rowgate.messages')).toEqual(['succeeded']);
});

test('a newer message replaces a rejected row, in its own batch too, and so resolves the dead letter', async () => {
  const { send, sql, admin, rows } = await setUp(STAFF, { type: { ...EMPLOYEE, recycle: { key: ['id'] } } });
  await send([{ id: 1, name: 'old', departmentId: 20 }]);
  await send([
    { id: 2, name: 'old', departmentId: 20 },
    { id: 1, name: 'new' },
    { id: 2, name: 'new', departmentId: 20 },
  ]);
  expect(await rows(OPEN)).toEqual(['1|1']);

  await sql(ADD_DEPARTMENT);
  await admin('recycleRejected', T);
  expect(await rows(LOADED)).toEqual(['1|new', '2|new']);
});

test('a key that is added to the type later still replaces what was rejected before', async () => {
  const { run, define, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await run('id,salary\n1,0\n');

  await (await define({ type: { ...EMPLOYEE, recycle: { key: ['id'] } } })).run('id,salary\n1,5\n');
  expect(await rows(OPEN)).toEqual(['0|0']);
});

test('of two rows that share a key, one loads once the other is discarded', async () => {
  const { run, admin, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await run('id,name\n1,Bob\n1,Rob\n');

  const [bob] = (await admin('listRejected', { check: 'pk' })).rows;
  expect(await admin('recycleRejected', { ...T, ids: [bob?.id ?? ''] })).toMatchObject({ loaded: 0, rejected: 1 });
  expect(await rows('select count(*) from rowgate.errors')).toEqual(['2']);

  await admin('discardRejected', { search: 'rob' });
  await admin('recycleRejected', T);
  expect(await rows(LOADED)).toEqual(['1|Bob']);
});

test("two recyclings at the same moment apply each of a file's rows once", async () => {
  const { run, sql, admin, rows } = await setUp(STAFF, { type: EMPLOYEE });
  await run(csv('id,departmentId', 500, (number) => `${number},20`));
  await sql(ADD_DEPARTMENT);

  await Promise.all([admin('recycleRejected', T), admin('recycleRejected', T)]);
  expect(await rows('select count(*), count(distinct id) from employee')).toEqual(['500|500']);
});

test('a recycled row that asks for a retry stays rejected, and the others have their turn', async () => {
  const steps = [{ ...EMPLOYEE.steps[0], when: `IF(id = 1, ENDJOB('retry'), TRUE)` }];
  const { run, sql, admin, rows } = await setUp(STAFF, { type: { ...EMPLOYEE, steps } });
  await run('id,departmentId\n1,20\n2,20\n');
  await sql(ADD_DEPARTMENT);

  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 1, rejected: 1 });
  expect(await rows(`select data ->> 'id' from rowgate.rejected_rows`)).toEqual(['1']);
});

test('messages and loads are recycled oldest first, and each message meets its own fate', async () => {
  const steps = [{ ...EMPLOYEE.steps[0], when: `IF(id = 2, ENDJOB('disable'), TRUE)` }];
  const { send, run, sql, admin, rows } = await setUp(`${STAFF} alter table employee add place serial`, {
    type: { ...EMPLOYEE, steps },
  });
  await send([1, 2, 3, 4, 5].map((id) => ({ id, departmentId: id === 4 ? 30 : 20 })));
  await run('id,departmentId\n6,20\n');
  await send([7, 8].map((id) => ({ id, departmentId: 20 })));
  await sql(`${ADD_DEPARTMENT}; update rowgate.message_records set status = 'waiting' where body like '{"id":7,%'`);

  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 5, rejected: 2, skipped: 1 });
  expect(await rows('select id from employee order by place')).toEqual(['1', '3', '5', '6', '8']);
  expect(await rows(OPEN)).toEqual(['2|3']);
});

test('a message that times out in recycling does not hold back those of its batch', async () => {
  const slow = { name: 'slow', sql: 'select pg_sleep(30)', when: 'id = 3' };
  const { send, sql, admin, rows } = await setUp(STAFF, {
    type: { ...EMPLOYEE, timeout: '100ms', steps: [slow, ...EMPLOYEE.steps] },
  });
  await send([1, 2, 3, 4, 5].map((id) => ({ id, departmentId: 20 })));
  await sql(ADD_DEPARTMENT);

  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 4, rejected: 1 });
  expect(await rows(LOADED)).toEqual(['1|', '2|', '4|', '5|']);
});

test('a sensitive value is masked in the list, and survives an edit', async () => {
  const source = { fields: { ...EMPLOYEE.source.fields, name: { type: 'text', sensitive: true } } };
  const checks = [{ name: 'pay', condition: 'salary > 0', message: '{name} is unpaid' }];
  const { run, admin, rows } = await setUp(STAFF, { type: { ...EMPLOYEE, source, checks } });
  const summary = await run('id,name,salary\n1,Secret,0\n');

  const listed = await admin('listRejected', {});
  expect(JSON.stringify([summary, listed])).not.toContain('Secret');

  const { id = '', data = '' } = listed.rows[0] ?? {};
  await admin('editRejected', { id, data: data.replace('"0"', '"1"') });
  await admin('recycleRejected', T);
  expect(await rows(LOADED)).toEqual(['1|Secret']);
});

test.each(['id', 'at'])("a source row keyed by %s is recycled in a time zone that is not the server's", async (key) => {
  const source = { table: 'inbox', afterRow: 'delete', fields: { id: 'integer' } };
  const { sql, admin, rows } = await setUp(
    `create table inbox (id int, at timestamptz default now(), primary key (${key})); insert into inbox values (-1);
     create table target (id int check (id > 0))`,
    { type: { timezone: 'Asia/Kathmandu', source, steps: [{ name: 'add', insert: 'target', set: { id: 'id' } }] } },
  );
  await admin('runLoad', T);
  await sql(key === 'id' ? 'alter table target drop constraint target_id_check' : 'update inbox set id = 1');

  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 1 });
  expect(await rows('select (select count(*) from inbox), (select count(*) from target)')).toEqual(['0|1']);
});

const TWO_STEPS = {
  ...EMPLOYEE,
  steps: [{ name: 'first', insert: 'department', set: { id: 'id' } }, ...EMPLOYEE.steps],
};
const IN_20 = 'id,departmentId\n1,20\n';

test('a row that was rejected by a run from a later step is recycled from that step', async () => {
  const { run, sql, define, admin, rows } = await setUp(STAFF, { type: TWO_STEPS });
  await run(IN_20, { from: 'add' });
  await sql(ADD_DEPARTMENT);

  const renamed = await define({ type: { ...TWO_STEPS, steps: TWO_STEPS.steps.slice(0, 1) } });
  expect(await renamed.admin('recycleRejected', T)).toMatchObject({ loaded: 0, skipped: 1 });

  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 1 });
  expect(await rows(LOADED)).toEqual(['1|']);
  expect(await rows('select id from department order by id')).toEqual(['10', '20']);
});

test('a load does not go on from another step than it began at', async () => {
  const { run, sql } = await setUp(STAFF, { type: TWO_STEPS });
  await run(IN_20, { id: 'a', from: 'add' });
  await sql("update rowgate.load_records set status = 'stopped'");

  await expect(run(IN_20, { id: 'a' })).rejects.toThrow('began at another step');
  expect(await run(IN_20, { id: 'a', from: '2' })).toMatchObject({ ending: 'complete' });
});

test('a row that changes while others are recycled is counted as skipped', async () => {
  const { run, sql, admin } = await setUp(STAFF, { type: { ...EMPLOYEE, checks: EMPLOYEE.checks.slice(1) } });
  await run(csv('id,departmentId', 101, (id) => `${id},20`));
  await sql(`${ADD_DEPARTMENT};
    create function edit() returns trigger language plpgsql as $$ begin
      update rowgate.rejections set data = data || '{"name": "new"}' where row_number = 101; return null; end $$;
    create trigger edit after insert on employee execute function edit()`);

  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 100, skipped: 1 });
  expect(await admin('recycleRejected', T)).toMatchObject({ loaded: 1, skipped: 0 });
});
