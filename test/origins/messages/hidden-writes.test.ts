import { expect, test } from 'vitest';
import { FLAKY, NOTE, useJobs } from './jobs-site.js';

const site = useJobs();

test.each([
  ['an update', { update: 'TRAIL_other', match: { what: 'what' }, set: { what: 'what' }, multiple: true }],
  ['SQL', { sql: "update TRAIL_other set what = 'x'" }],
])('a rollback undoes what a trigger wrote for %s that counted no row', async (_, write) => {
  const t = await site.subject({ steps: [{ name: 'write', ...write, on: { zero: { log: true } } }] });
  const schema = `create table TRAIL_other (what text);
    create function TRAIL_note() returns trigger language plpgsql as 'begin insert into TRAIL default values; return null; end';
    create trigger note after update on TRAIL_other for each statement execute function TRAIL_note()`;
  await site.database.sql(schema.replaceAll('TRAIL', t.type.name));

  expect(await t.run(t.job({ what: 'a' }), t.job({ what: 'b' }))).toEqual(['dead', 'dead']);
  expect(await t.trail()).toEqual([]);
});

const PARTITIONED = 'partition by list (what); create table TRAIL_part partition of TRAIL_front default';

test.each([
  ['front', ''],
  ['part', PARTITIONED],
])('a retry does not repeat a committed insert that a trigger on the %s put elsewhere', async (table, parts) => {
  const write = {
    name: 'write',
    sql: 'insert into public."TRAIL_front"(what) values (:what)',
    params: { what: 'what' },
  };
  const later = { ...NOTE, set: { what: "'count ' & ROWCOUNT($write)" }, when: FLAKY };
  const t = await site.subject({ commit: 'step', steps: [write, later] });
  const schema = `create table TRAIL_front (what text) ${parts};
    create function TRAIL_divert() returns trigger language plpgsql as
      'begin insert into TRAIL (what) values (new.what); return null; end';
    create trigger divert before insert on TRAIL_${table} for each row execute function TRAIL_divert()`;
  await site.database.sql(schema.replaceAll('TRAIL', t.type.name));

  await t.runWithRetry();
  expect(await t.trail()).toEqual(['a', 'count 0']);
});

test('a query that only locks is no write, and runs afresh in a retry', async () => {
  const look = { name: 'look', sql: "select what from TRAIL where what <> 'update' for update" };
  const t = await site.subject({
    commit: 'step',
    steps: [look, { ...NOTE, set: { what: '$look.what' }, when: FLAKY }],
  });

  await t.runWithRetry(() => site.database.sql(`insert into ${t.type.name} (what) values ('late')`));
  expect(await t.trail()).toEqual(['late', 'late']);
});

test('a parameter that names no object fails its own message, and does not hold the type', async () => {
  const parse = { name: 'parse', sql: "select to_tsvector(:what::regconfig, 'x')", params: { what: 'what' } };
  const t = await site.subject({ steps: [parse] });

  expect(await t.run(t.job({ what: 'klingon' }), t.job({ what: 'english' }))).toEqual(['dead', 'succeeded']);
});

const NOTING = "insert into TRAIL (what) values (''noted''); return null";

test.each([
  ['a delete', { delete: 'TRAIL_other', match: { what: 'what' }, multiple: true }, 'before delete', 'row'],
  ['an SQL delete', { sql: 'DELETE FROM ONLY TRAIL_other' }, 'before delete', 'row'],
  ['an SQL update', { sql: "update TRAIL_other set what = 'x'" }, 'before update', 'row'],
  ['an update of no row', { sql: "update TRAIL_other set what = 'x' where false" }, 'after update', 'statement'],
])('a retry does not repeat what a trigger wrote for %s that counted none', async (_, write, when, each) => {
  const t = await site.subject({
    commit: 'step',
    steps: [
      { name: 'write', ...write },
      { ...NOTE, when: FLAKY },
    ],
  });
  const schema = `create table TRAIL_other as select 'a' as what;
    create function TRAIL_note() returns trigger language plpgsql as 'begin ${NOTING}; end';
    create trigger note ${when} on TRAIL_other for each ${each} execute function TRAIL_note()`;
  await site.database.sql(schema.replaceAll('TRAIL', t.type.name));

  await t.runWithRetry();
  expect(await t.trail()).toEqual(['noted', 'a']);
});

test('an update that found no row looks again in a retry, beside a trigger that only sets a column', async () => {
  const write = { name: 'write', sql: "update TRAIL_other set what = 'x'" };
  const t = await site.subject({ commit: 'step', steps: [write, { ...NOTE, when: FLAKY }] });
  const schema = `create table TRAIL_other (what text);
    create function TRAIL_touch() returns trigger language plpgsql as 'begin new.what := ''touched''; return new; end';
    create trigger touch before update on TRAIL_other for each row execute function TRAIL_touch()`;
  await site.database.sql(schema.replaceAll('TRAIL', t.type.name));

  await t.runWithRetry(() => site.database.sql(`insert into ${t.type.name}_other values ('late')`));
  expect(await site.database.rows(`select what from ${t.type.name}_other`)).toEqual([['touched']]);
});
