import { expect, test } from 'vitest';
import { loadPlan } from '../../src/plan/load-plan.js';
import { useTarget } from '../support/target.js';

const target = useTarget();
const sqlType = (...texts: string[]) =>
  target.type(texts.map((sql, n) => ({ name: `s${n}`, sql, ...(sql.includes(':k') && { params: { k: 'k' } }) })));

test('a value that names no object fails its own message', async () => {
  await target.database.sql('create table named (r regclass, t regtype)');

  for (const [column, good] of Object.entries({ r: 'named', t: 'int' })) {
    const type = target.type([{ name: 'add', insert: 'named', set: { [column]: 'k' } }]);
    const bodies = [good, 'nothing', good, 'no.where', good].map((k) => ({ k }));
    expect(await target.run(type, bodies)).toEqual(['succeeded', 'dead', 'succeeded', 'dead', 'succeeded']);
    expect(await target.run(type, [{ k: 'nothing' }], 5)).toEqual(['dead']);
  }
});

test.each([
  ['for every row holds the type', 'insert into gone values (1)', undefined],
  ['for one row has that message retried', "if new.k = ''b'' then insert into gone values (1); end if", 'retry'],
])('a trigger that lacks a table %s', async (_, body, kind) => {
  await target.database.sql(`drop table if exists watched; create table watched (k text);
    create or replace function watch() returns trigger language plpgsql as 'begin ${body}; return new; end';
    create trigger watch before insert on watched for each row execute function watch()`);

  const type = target.type([{ name: 'add', insert: 'watched', set: { k: 'k' } }]);
  const running = target.run(type, [{ k: 'a' }, { k: 'b' }, { k: 'c' }]);
  if (kind) expect(await running).toEqual(['succeeded', kind, 'succeeded']);
  else await expect(running).rejects.toMatchObject({ code: '42P01' });
});

test.each([
  ['selct 1', 'syntax error'],
  ['call p(1,)', 'syntax error'],
  ['select 1 where :k is null or 1 = :k', 'could not determine data type'],
])('the statement "%s" is refused at load', async (sql, reason) => {
  await expect(loadPlan(target.db, sqlType(sql))).rejects.toThrow(`Postgres refuses step "s0": ${reason}`);
});

test('loading runs no statement, and allows for what an earlier step makes', async () => {
  await target.database.sql('create table narrow (a text)');
  await loadPlan(target.db, sqlType("insert into narrow values ('\\' || :k)", 'select * from later'));
  await loadPlan(target.db, sqlType('alter table narrow add b int', 'insert into narrow values (:k, 2)'));

  expect(await target.column('select a from narrow')).toEqual([]);
  await expect(loadPlan(target.db, sqlType('insert into narrow values (:k, 2)'))).rejects.toThrow('more expressions');
});
