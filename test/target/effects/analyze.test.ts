import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openEmbeddedDatabase } from '../../../src/embedded/embedded-database.js';
import type { Queryable } from '../../../src/postgres/connection.js';
import { analyze, type Subject } from '../../../src/target/effects/analyze.js';
import type { Effects } from '../../../src/target/effects/effects.js';
import type { Checksum, Fingerprint } from '../../../src/target/effects/fingerprint.js';
import { createDatabase, type TestDatabase } from '../../support/database.js';
import { uniqueName } from '../../support/unique-name.js';
import { BASE, SHAPES, type Shape, type TableStep } from './shapes.js';

let database: TestDatabase;
let client: any;

beforeAll(async () => {
  database = await createDatabase(BASE);
  client = new pg.Client(database.url);
  await client.connect();
});

afterAll(async () => {
  await client.end();
  await database.drop();
});

async function subjectOf(db: Queryable, step: TableStep | string): Promise<Subject> {
  if (typeof step === 'string') return { kind: 'sql', text: step };
  const { rows } = await db.query('select $1::regclass::oid as oid', [step.table]);
  const { does, sets = [], given = [] } = step;
  return { kind: 'table', oid: Number(rows[0]?.oid), does: [does as 'read'], sets, given };
}

/** One line for each thing that was found. `>` marks an access that the step's own statement does not make. */
async function describeEffects(db: Queryable, effects: Effects): Promise<string[]> {
  const lines = [];
  for (const { table, kind, columns, path, cascades, values = [] } of effects.accesses) {
    const { rows } = await db.query(`select replace($1::oid::regclass::text, '"', '') as name`, [table]);
    const origins = [...values].map(
      ([name, from]) => `${name}=${from.kind === 'parameter' ? `$${from.index + 1}` : from.kind}`,
    );
    const parts = [
      path.length > 0 && '>',
      kind,
      rows[0]?.name,
      columns !== 'all' && `(${columns})`,
      cascades && 'cascades',
    ];
    lines.push([...parts, ...origins].filter(Boolean).join(' '));
  }

  const { unknown, state, missing, perStatement, clock, altered, defers } = effects;
  for (const [list, findings] of Object.entries({ unknown, state, missing, 'per statement': perStatement })) {
    lines.push(...findings.map(({ what }) => `${list}: ${what}`));
  }
  lines.push(
    ...clock.map(({ kind, what, column, on }) => (kind === 'other' ? `clock: ${what}` : `${kind} ${column} on ${on}`)),
  );
  for (const [on, columns] of Object.entries(altered)) if (columns.length > 0) lines.push(`alters on ${on} ${columns}`);
  if (defers !== 'nothing') lines.push(`defers ${defers}`);
  if (effects.writesUncounted) lines.push('uncounted');
  if (!effects.isPreparable) lines.push('not preparable');
  return lines.sort();
}

async function expectShape(db: Queryable, { schema, steps }: Shape): Promise<void> {
  if (schema) await db.query(`do $schema$ begin execute $text$ ${schema} $text$; end $schema$`);
  await db.query('set transaction read only');

  for (const [step, ...lines] of steps) {
    const { effects } = await analyze(db, [await subjectOf(db, step)]);
    expect.soft(await describeEffects(db, effects[0] as Effects), JSON.stringify(step)).toEqual(lines.sort());
  }
}

async function begin(schema = ''): Promise<void> {
  onTestFinished(() => client.query('rollback'));
  await client.query(`begin isolation level repeatable read; ${schema}`);
}

async function effectsOf(...steps: (TableStep | string)[]): Promise<readonly Effects[]> {
  const subjects = [];
  for (const step of steps) subjects.push(await subjectOf(client, step));
  return (await analyze(client, subjects)).effects;
}

test.for(SHAPES.map((shape) => [shape.name, shape] as const))('%s', async ([, shape]) => {
  await begin();
  await expectShape(client, shape);
});

test('the embedded database gives the same effects', async () => {
  const { db, close } = await openEmbeddedDatabase(undefined, 'rowgate', BASE);
  onTestFinished(close);
  await db.query(BASE);

  for (const shape of SHAPES) {
    await db.query('begin');
    await expectShape(db, shape);
    await db.query('rollback');
  }
});

test('a path leads down to the function and the statement', async () => {
  await begin(`
    create function record(id int) returns void language sql as $$
      select 1; insert into audit (order_id, what)
      values (id, 'a rather long text that explain has no room for ' || txid_current()) $$;
    create function log() returns trigger language plpgsql as 'begin perform record(new.id); return null; end';
    create trigger logged after insert on orders for each row execute function log()`);

  const [effects] = await effectsOf({ table: 'orders', does: 'insert' });
  expect(effects?.runsUserSql).toBe(true);
  expect(effects?.state[0]?.path).toEqual([
    'the trigger logged on orders',
    'the function log()',
    'the statement "SELECT record(new.id)"',
    'the function record()',
    `the statement "insert into audit (order_id, what) values (id, 'a rather long text tha …"`,
  ]);
});

test('a table that an earlier step may have created is not missing', async () => {
  await begin();
  const effects = await effectsOf('select from work', 'create temp table work ()', 'select from work');
  expect(effects.map(({ missing }) => missing.length)).toEqual([1, 0, 0]);
});

test('privileges are those of the role that the code runs as', async () => {
  const role = uniqueName();
  await begin(`
    create role ${role}; grant select on orders to ${role}; create view shown as select * from audit;
    create schema closed; create table closed.orders (); set local search_path = closed, public;
    create function public.own() returns void language sql security definer as 'delete from audit';
    create function public.lent() returns void language sql as 'delete from audit';
    grant select on shown to ${role}; set local role ${role}`);

  const effects = await effectsOf(
    'select from orders, shown',
    'select own()',
    'select lent()',
    'update orders set id = 1',
  );
  expect(effects.map(({ missing }) => missing.map(({ what }) => what))).toEqual([
    [],
    [],
    [`needs the DELETE privilege on audit, which ${role} lacks`],
    [`needs the UPDATE privilege on orders, which ${role} lacks`],
  ]);
});

test('plain tables run none of the SQL of users', async () => {
  await begin();
  const subjects = [];
  for (const table of ['customers', 'orders', 'audit'])
    subjects.push(await subjectOf(client, { table, does: 'insert' }));

  const { effects } = await analyze(client, subjects);
  expect(effects.map(({ runsUserSql }) => runsUserSql)).toEqual([false, false, false]);
});

describe('the fingerprint', () => {
  let fingerprint: Fingerprint;
  const current = async ({ expression }: Checksum = fingerprint) =>
    (await client.query(`select ${expression} as value`)).rows[0].value;
  const markAndRest = async () => [
    (await client.query({ name: 'mark', text: `select ${fingerprint.changeMark} as mark` })).rows[0].mark,
    await current(fingerprint.unmarked),
  ];

  beforeAll(async () => {
    await client.query(`
      create schema f; set search_path = early, later, f;
      create type mood as enum ('a'); create domain amount int; create type pair as (a int);
      create table parents (id int primary key); create table log (n int); create table other (n int);
      create table "it's" (id int primary key, m mood, a amount default 1, p pair, parent int references parents);
      create table kids (t int constraint up references "it's");
      create table parts (k int) partition by list (k); create table part partition of parts for values in (1);
      create unique index unfinished on only parts (k); create unique index finishing on part (k);
      create table elder (n int); alter table log inherit elder;
      create table loose (k int); create view shown as select n from log where n + 1 > 0;
      alter table log enable row level security; create policy p on log using (true);
      create function helper(int) returns int language sql as 'select abs($1)';
      create function fire() returns trigger language plpgsql as 'begin insert into log values (helper(1)); return null; end';
      create trigger fire after insert on "it's" for each row execute function fire();
      insert into log values (1);
      create schema early`);

    const steps = [{ table: `"it's"`, does: 'insert' }, { table: 'parts', does: 'insert' }, 'select from shown'];
    const subjects = [];
    for (const step of steps) subjects.push(await subjectOf(client, step));
    ({ fingerprint } = await analyze(client, subjects));
  });

  test.each([
    `alter table "it's" rename to renamed`,
    'alter table log set schema public',
    'drop table parts; create table parts (k int)',
    'create table early.log (n int)',
    'create table early.parts ()',
    'create schema later',
    'grant select on log to public',
    'grant select (n) on log to public',
    'alter table parts enable row level security',
    'alter table log replica identity full',
    'alter table log add m int',
    'alter table parts rename k to key',
    `alter table "it's" alter a type int`,
    `alter table "it's" alter a set default 2`,
    'alter table log alter n set not null',
    'alter table log add check (n > 0)',
    'alter table part add check (k > 0)',
    `alter table other add foreign key (n) references "it's"`,
    'alter table kids alter constraint up deferrable',
    'alter table kids rename constraint up to upward',
    'drop table kids',
    'create unique index on log (n)',
    'create index on part (k)',
    `alter index "it's_pkey" rename to renamed`,
    'alter index unfinished attach partition finishing',
    `alter table "it's" disable trigger fire`,
    'create trigger fire after insert on part for each row execute function fire()',
    'create rule r as on insert to log do instead nothing',
    'create or replace view shown as select n from other',
    'alter policy p on log using (false)',
    'alter table parts attach partition loose default',
    'alter table parts detach partition part',
    'create table heir () inherits (log)',
    'alter table log inherit other',
    'alter table elder rename to eldest',
    'alter table elder inherit other',
    'create publication above for table elder',
    'create publication whole for tables in schema f',
    'alter domain amount add check (value > 0)',
    'alter domain amount set default 3',
    "alter type mood add value 'b'",
    'alter type pair add attribute b int',
    'create publication every for all tables',
    'create publication one for table part',
    "create or replace function helper(int) returns int language sql as 'select 2'",
    'alter function fire() set search_path = public',
    "create function early.helper(text) returns int language sql as 'select 2'",
    "create function abs(text) returns int language sql as 'select 2'",
    'create operator + (function = textcat, leftarg = text, rightarg = text)',
    "create function m(int) returns mood language sql as 'select null::mood'; create cast (int as mood) with function m(int)",
  ])('changes on: %s', async (change) => {
    expect(await current()).toBe(fingerprint.value);
    const before = await markAndRest();
    expect(await markAndRest()).toEqual(before);

    await begin(change);
    expect(await current()).not.toBe(fingerprint.value);
    expect(await markAndRest()).not.toEqual(before);
  });

  test.each([
    'vacuum (freeze, analyze)',
    `vacuum full log, "it's", parts`,
    `truncate log, "it's", kids, parts`,
    `reindex table "it's"`,
    'create temp table log (n int); create temp table parts ()',
    'create table public.log (); alter table other add m int; create index on other (n)',
    "create function unrelated() returns int language sql as 'select 1'",
    'set enable_indexscan = off; set enable_bitmapscan = off; set search_path = public',
  ])('stays on: %s', async (change) => {
    await client.query(change);
    expect(await current()).toBe(fingerprint.value);
  });
});
