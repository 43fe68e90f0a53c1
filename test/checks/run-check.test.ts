import { expect, test } from 'vitest';
import { EMPLOYEE, STAFF, workshops } from './workshop.js';

const setUp = workshops();
const FOUND = `select data ->> 'name' from rowgate.rejected_rows order by 1`;
const COUNTS = 'select check_name, error_count from rowgate.check_summary order by 1';

const ROWS = `${STAFF};
  insert into employee values (1, 'Ann', 1, 10), (2, 'Bob', 1, 10), (2, 'bob', 0, 20), (null, 'Cy', 1, null), (null, null, 1, 10)`;

const checksOver = (id: string, department: string, name: string) => [
  { name: 'pk', unique: [id] },
  { name: 'department', references: 'department', match: { id: department } },
  { name: 'named', notNull: [name] },
  { name: 'pay', condition: 'salary > 0', message: '{name} is unpaid' },
];
const CHECK = { table: 'employee', checks: checksOver('id', 'department_id', 'name') };

test.each([
  ['columns', CHECK],
  ['formulas', { table: 'employee', checks: checksOver('id + 0', 'department_id * 1', 'UPPER(name)') }],
  ['a view', { ...CHECK, table: 'everyone' }],
])('checks over %s find the same rows', async (_, check) => {
  const { admin, rows } = await setUp(`${ROWS}; create view everyone as table employee`, { check });

  expect(await admin('runStaticCheck', { check: 'c' })).toMatchObject({ rejected: 3, removed: 0 });
  expect(await rows(COUNTS)).toEqual(['department|1', 'named|1', 'pay|1', 'pk|2']);
  expect(await rows(`select message from rowgate.errors where check_name = 'pay'`)).toEqual(['bob is unpaid']);
});

const STALE_REASONS = `select reason from rowgate.rejections r where reason is distinct from (
  select string_agg(message, '; ' order by id) from rowgate.error_log where key = r.key and row_number = r.row_number)`;

test('a run of one check replaces only its own findings', async () => {
  const { admin, rows, sql } = await setUp(ROWS, { check: CHECK });
  await admin('runStaticCheck', { check: 'c' });
  await admin('runStaticCheck', { check: 'c', only: 'pk' });
  expect(await rows('select count(*) from rowgate.rejected_rows')).toEqual(['3']);
  expect(await rows(STALE_REASONS)).toEqual([]);

  await sql(`update employee set id = 3 where name = 'Bob'`);
  expect(await admin('runStaticCheck', { check: 'c', only: 'pk' })).toMatchObject({ rejected: 0 });
  expect(await rows(COUNTS)).toEqual(['department|1', 'named|1', 'pay|1', 'pk|0']);
  expect(await rows(FOUND)).toEqual(['bob', '']);
  expect(await rows(STALE_REASONS)).toEqual([]);
  await expect(admin('runStaticCheck', { check: 'c', only: 'pkk' })).rejects.toThrow('Did you mean "pk"?');
});

test('unvalidated constraints are checked, and a row is kept with its key', async () => {
  const schema = `
    create table "Parent" (a int, b int, primary key (a, b));
    create table "Child" ("the id" int primary key, a int, b int, "order" date);
    insert into "Parent" values (1, 1);
    insert into "Child" values (1, 1, 1, '2020-01-01'), (2, 1, 2, null), (3, 1, null, '1999-12-31'), (4, null, null, null);
    alter table "Child" add constraint parent foreign key (a, b) references "Parent" match full not valid,
      add constraint recent check ("order" > '2000-01-01') not valid`;
  const checks = [{ name: 'key', notNull: ['the id'] }];
  const { admin, rows } = await setUp(schema, { check: { table: 'Child', checks } });

  await admin('runStaticCheck', { check: 'c' });
  expect(await rows(COUNTS)).toEqual(['key|0', 'parent|2', 'recent|1']);
  expect(await rows('select source_key from rowgate.rejected_rows order by 1')).toEqual([
    '{"the id":"2"}',
    '{"the id":"3"}',
  ]);
});

test('removing takes the right rows of a partitioned table, and keeps them until they are discarded', async () => {
  const schema = `
    create table reading (day date, level int) partition by range (day);
    create table old partition of reading for values from (minvalue) to ('2020-01-01');
    create table new partition of reading default;
    insert into reading values ('2019-01-01', 1), ('2021-01-01', 2)`;
  const checks = [{ name: 'recent', condition: 'YEAR(day) > 2019' }];
  const { admin, rows } = await setUp(schema, { check: { table: 'reading', checks } });

  await admin('runStaticCheck', { check: 'c', remove: true });
  await admin('runStaticCheck', { check: 'c' });
  expect(await rows('select level from reading')).toEqual(['2']);
  expect(await rows('select data from rowgate.rejected_rows')).toEqual(['{"day": "2019-01-01", "level": 1}']);
  expect(await admin('discardRejected', { type: 'c' })).toMatchObject({ discarded: 1 });
});

test('no row is removed if that would take rows of another table with it', async () => {
  const schema = `${STAFF}; insert into employee values (1, 'Ann', 1, 10);
    alter table employee add foreign key (department_id) references department on delete cascade`;
  const check = { table: 'department', checks: [{ name: 'small', condition: 'id < 10' }] };
  const { admin, rows } = await setUp(schema, { check });

  await expect(admin('runStaticCheck', { check: 'c', remove: true })).rejects.toThrow('rows of employee');
  expect(await rows('select count(*) from employee')).toEqual(['1']);
});

test('runs at the same moment leave one set of findings', async () => {
  const { admin, rows } = await setUp(ROWS, { check: CHECK });

  await Promise.all([1, 2, 3].map(() => admin('runStaticCheck', { check: 'c' })));
  expect(await rows(FOUND)).toHaveLength(3);
});

test('a finding after a load fails the run, and a misspelt column stops it from starting', async () => {
  const type = { ...EMPLOYEE, afterLoad: ['c'] };
  const { run, define, rows } = await setUp(STAFF, { type, check: CHECK });
  expect(await run('id\n1\n')).toMatchObject({ status: 'failed', loaded: 1, afterLoad: [{ rejected: 1 }] });

  const misspelt = await define({ type, check: { ...CHECK, checks: [{ name: 'a', notNull: ['nme'] }] } });
  await expect(misspelt.run('id\n2\n')).rejects.toThrow(/one\.yaml:6:9 +Unknown field "nme"\. Did you mean "name"/);
  expect(await rows('select id from employee')).toEqual(['1']);
});
