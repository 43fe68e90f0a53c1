import { expect, test } from 'vitest';
import { workshops } from './workshop.js';

const setUp = workshops();
const FOUND = `select data ->> 'a' from rowgate.rejected_rows order by 1`;
const POSITIVE = { table: 'x', checks: [{ name: 'positive', condition: 'a > 0' }] };

test.each(['row_id', 't', 'b', 'c', 'found', 'violations', 'primary_key', '"A ""b"'])(
  'rows are found and removed where a column is named %s',
  async (name) => {
    const schema = `
      create table x (a int, ${name} int primary key);
      create table child (${name} int references x on delete cascade);
      insert into x values (1, 1), (-1, 2)`;
    const { admin, rows } = await setUp(schema, { check: POSITIVE });

    await admin('runStaticCheck', { check: 'c', remove: true });
    expect([await rows(FOUND), await rows('select a from x')]).toEqual([['-1'], ['1']]);
  },
);

test.each([
  ['money', `(1200.5), (-1)`, { condition: 'a > 0' }, 1],
  ['numeric', `(1.0), (1.00), (2), (null), (null)`, { unique: ['a'] }, 2],
  ['numeric', `(1.0), (1.00), (2), (null), (null)`, { unique: ['a + 0'] }, 2],
  ['citext', `('a'), ('A'), ('b')`, { unique: ['a'] }, 2],
  ['point', `('(1,2)'), ('(1.0, 2)'), ('(2,1)'), (null), (null)`, { unique: ['a'] }, 2],
  ['json[]', `('{1}'), ('{1}'), ('{2}')`, { unique: ['a'] }, 2],
  ['numeric', `(1e1001), (1), (-1)`, { condition: 'a > 0' }, 2],
  ['pair', `(row(null, null)::pair), (null)`, { notNull: ['a'] }, 1],
])('of a %s column with %s, %j finds %i', async (type, values, rule, rejected) => {
  const schema = `create extension citext; create type pair as (one int, other int);
    create table x (a ${type}); insert into x values ${values}`;
  const { admin } = await setUp(schema, { check: { table: 'x', checks: [{ name: 'rule', ...rule }] } });

  expect(await admin('runStaticCheck', { check: 'c' })).toMatchObject({ rejected });
});

test.each([
  ['check (a < 2)', ['2', '3']],
  ['check (a < 2) no inherit', ['2']],
  ['check (x is null) no inherit', ['1', '2']],
  ['foreign key (a) references parent', ['2']],
  ['foreign key (a) references parted', ['1']],
])('the unvalidated %s finds the rows that Postgres would refuse', async (constraint, found) => {
  const schema = `
    create table parent (a int primary key);
    create table parent_heir () inherits (parent);
    insert into parent values (1);
    insert into parent_heir values (2);
    create table parted (a int primary key) partition by list (a);
    create table part partition of parted default;
    insert into parted values (2);
    create table x (a int);
    create table heir () inherits (x);
    insert into x values (1), (2);
    insert into heir values (3);
    alter table x add ${constraint} not valid`;
  const { admin, rows } = await setUp(schema, { check: { table: 'x' } });

  await admin('runStaticCheck', { check: 'c' });
  expect(await rows(FOUND)).toEqual(found);
});

const PARTITIONED = 'create table x (a int unique) partition by list (a); create table y partition of x default';

test.each([
  ['a partitioned table', PARTITIONED, 'x'],
  ['a partition', PARTITIONED, 'y'],
  ['a table that inherits', 'create table x (a int); create table y (unique (a)) inherits (x)', 'y'],
])('no row is removed if a key that refers to %s would cascade', async (_, tables, parent) => {
  const schema = `${tables}; create table child (a int references ${parent} (a) on delete cascade);
    insert into y values (-1); insert into child values (-1)`;
  const { admin, rows } = await setUp(schema, { check: POSITIVE });

  await expect(admin('runStaticCheck', { check: 'c', remove: true })).rejects.toThrow('rows of child');
  expect(await rows('select count(*) from child')).toEqual(['1']);
});

test('a row with a NUL in a json column is found, but not removed, since it could not be kept exactly', async () => {
  const schema = `create table x (a int, note json); insert into x values (-1, '"\\u0000"')`;
  const { admin, rows } = await setUp(schema, { check: POSITIVE });

  await admin('runStaticCheck', { check: 'c' });
  await expect(admin('runStaticCheck', { check: 'c', remove: true })).rejects.toThrow('Unicode escape');
  expect([await rows(FOUND), await rows('select a from x')]).toEqual([['-1'], ['-1']]);
});

test.each(['ctid', 'tableoid', 'xmin', 'whole', 'kept'])('a view may have a column named %s', async (name) => {
  const schema = `create view x as select * from (values (1, 7), (-1, 8), (2, 9), (3, 9)) v (a, ${name})`;
  const checks = [...POSITIVE.checks, { name: 'own', unique: [name] }];
  const { admin, rows } = await setUp(schema, { check: { table: 'x', checks } });

  await admin('runStaticCheck', { check: 'c' });
  expect(await rows(`select data ->> 'a', data ->> '${name}' from rowgate.rejected_rows order by 2, 1`)).toEqual([
    '-1|8',
    '2|9',
    '3|9',
  ]);
});

const COLLATED = `
  create table parent (a text collate "C" primary key);
  create table x (a text collate "POSIX" unique);
  create table child (a text collate "C" references x (a) on delete cascade);
  insert into parent values ('known');
  insert into x values ('known'), ('unknown');
  insert into child values ('known')`;

test.each([
  ['a check', '', [{ name: 'known', references: 'parent', match: { a: 'a' } }]],
  ['an unvalidated key', 'alter table x add foreign key (a) references parent not valid', undefined],
])('%s may refer to a column of another collation', async (_, constraint, checks) => {
  const { admin, rows } = await setUp(`${COLLATED}; ${constraint}`, { check: { table: 'x', checks } });

  await admin('runStaticCheck', { check: 'c', remove: true });
  expect([await rows(FOUND), await rows('select a from x')]).toEqual([['unknown'], ['known']]);
});

test('a row with a number beyond the limit is checked and listed, but not removed', async () => {
  const schema = `create table x (a int primary key, note jsonb);
    insert into x values (1, '[1e1001]'), (-1, '{"n": 1e1001, "text": "1e1001 \\" 2"}')`;
  const { admin, rows } = await setUp(schema, { check: POSITIVE });

  await admin('runStaticCheck', { check: 'c' });
  expect(JSON.stringify(await admin('listRejected', {}))).toContain(`1${'0'.repeat(1001)}`);

  await expect(admin('runStaticCheck', { check: 'c', remove: true })).rejects.toThrow('{"a":"-1"} of x has a number');
  expect([await rows(FOUND), await rows('select count(*) from x')]).toEqual([['-1'], ['2']]);
});
