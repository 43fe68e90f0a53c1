import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { csv, workshops } from '../checks/workshop.js';
import { times, trigger, untilBlocked } from './support.js';

const setUp = workshops();
const source = { fields: { v: 'integer' } };
const TABLES = 'create table trail (v int); create table known (v int);';
const ADD = { name: 'add', insert: 'trail', set: { v: 'v' } };
const NEED = { name: 'need', seek: 'known', match: { v: 'v' }, on: { zero: { endJob: 'failed' } } };
const TRAIL = 'select v from trail order by 1';

describe('a replay', () => {
  async function replayed(schema: string, steps: object[], query: string): Promise<string[]> {
    const { send, sql, admin, work, rows } = await setUp(TABLES + schema, {
      type: { source, commit: 'step', steps: [...steps, NEED] },
    });
    expect(await send([{ v: 5 }])).toEqual(['dead']);

    await sql('insert into known values (5)');
    await admin('replayDead', { type: 't' });
    expect(await work()).toEqual(['succeeded']);
    return rows(query);
  }

  test('does not find its own work through a view', async () => {
    const steps = [
      { name: 'look', sql: 'select from shown where v = :v', params: { v: 'v' } },
      { ...ADD, when: 'ROWCOUNT($look) = 0' },
      { name: 'again', when: 'ROWCOUNT($look) > 0', insert: 'trail', set: { v: '-1' } },
    ];
    expect(await replayed('create view shown as table trail', steps, TRAIL)).toEqual(['5']);
  });

  test('does not repeat what a trigger wrote in place of a row', async () => {
    const schema = `create table inbox (v int);
      ${trigger('route', 'before insert', 'inbox', 'insert into trail values (new.v); return null')}`;
    expect(await replayed(schema, [{ ...ADD, insert: 'inbox' }], TRAIL)).toEqual(['5']);
  });
});

test('a load that goes on by its random id refuses another file', async () => {
  const { run } = await setUp(TABLES, { type: { source, steps: [ADD, { ...NEED, when: 'v = 3' }] } });
  const { id } = await run(csv('v', 3, String));
  await expect(run('v\n7\n8\n9\n', { id })).rejects.toThrow('Give each file its own id');
});

describe('a table row that has committed in mid-flow', () => {
  const STAGING = `${TABLES} create table staging (v int primary key); insert into staging values (2), (3);`;
  const type = (last: object) => ({
    source: { ...source, table: 'staging', afterRow: 'delete' },
    steps: [{ ...ADD, on: { success: { transaction: 'commit' } } }, last],
  });
  const WAIT = { ...NEED, on: { zero: { endJob: 'retry' } } };

  test.each([
    ['a new load', undefined],
    ['the same load', 'a'],
  ])('repeats nothing in %s, though a row has come before it', async (_, id) => {
    const { run, sql, rows } = await setUp(STAGING, { type: type(WAIT) });
    expect(await run(undefined, { id: 'a' })).toMatchObject({ ending: 'stopped', loaded: 0 });

    await sql('insert into staging values (1); insert into known values (1), (2), (3)');
    await run(undefined, { id });
    await run();

    expect(await rows(TRAIL)).toEqual(['1', '2', '3']);
    expect(await rows('select from rowgate.journal union all select from staging')).toEqual([]);
  });

  test('is finished once by two loads at the same time', async () => {
    const last = { name: 'last', sql: 'insert into known values (:v)', params: { v: 'v' } };
    const schema = STAGING + trigger('idle', 'before insert', 'trail', "execute 'select'");
    const { run, sql, rows, connect } = await setUp(schema, { type: type(last) });
    const gate = await connect();

    await gate.query('begin; select from staging for update');
    const runs = Promise.all([run(), run()]);
    await untilBlocked(sql, 2);
    await gate.query('commit');
    await runs;

    expect([await rows(TRAIL), await rows('select v from known order by 1')]).toEqual(times(2, () => ['2', '3']));
  });
});

describe('a row that changes after it has committed in mid-flow', () => {
  const STAGING = `${TABLES} insert into known values (1);
    create table staging (id int primary key, v int, k int); insert into staging values (1, 5, 0);`;
  const fields = { v: 'integer', k: 'integer' };
  const steps = [
    { ...ADD, on: { success: { transaction: 'commit' } } },
    { ...NEED, match: { v: 'k' }, on: { zero: { endJob: 'retry' } } },
  ];
  const CLASH = 'so "v" cannot change';

  test.each([
    ['a new load', undefined, CLASH],
    ['the same load', 'a', 'changed in its table'],
  ])('is rejected by %s, and goes on once it has its committed value back', async (_, id, cause) => {
    const type = { source: { fields, table: 'staging', afterRow: 'delete' }, steps };
    const { run, sql, rows } = await setUp(STAGING, { type });
    await run(undefined, { id: 'a' });

    await sql('update staging set v = 6, k = 1');
    expect(await run(undefined, { id })).toMatchObject({ loaded: 0, reason: expect.stringContaining(cause) });
    expect(await run()).toMatchObject({ loaded: 0, reason: expect.stringContaining(CLASH) });

    await sql('update staging set v = 5');
    expect(await run()).toMatchObject({ loaded: 1 });
    expect([await rows(TRAIL), await rows('select from rowgate.journal')]).toEqual([['5'], []]);
  });

  test('may be mended in its file, but not in a committed value', async () => {
    const { run, rows } = await setUp(STAGING, { type: { source: { fields }, steps } });
    await run('v,k\n4,1\n5,0\n', { id: 'a' });

    await expect(run('v,k\n4,1\n6,1\n', { id: 'a' })).rejects.toThrow(CLASH);
    expect(await run('v,k\n4,1\n5,1\n', { id: 'a' })).toMatchObject({ status: 'success', loaded: 2 });
    expect([await rows(TRAIL), await rows('select from rowgate.load_rows')]).toEqual([['4', '5'], []]);
  });
});

describe('recycling', () => {
  const checks = [{ name: 'known', references: 'known', match: { v: 'v' } }];

  test('that is cut off between the rows of a message runs each of them once', async () => {
    const hold = "execute 'select pg_advisory_xact_lock($1)' using new.v";
    const { send, sql, rows, admin, connect } = await setUp(TABLES + trigger('hold', 'before insert', 'trail', hold), {
      type: { source, checks, steps: [ADD] },
    });
    await send([times(4, (v) => ({ v }))]);
    await sql('insert into known select generate_series(1, 4)');

    const gate = await connect();
    await gate.query('select pg_advisory_lock(3)');
    const recycling = admin('recycleRejected', { type: 't' }).catch(() => {});
    await untilBlocked(sql);
    await sql(`select pg_terminate_backend(pid, 10000) from pg_stat_activity
      where datname = current_database() and wait_event_type = 'Lock'`);
    expect(await rows(TRAIL)).toEqual(['1', '2']);

    await gate.query('select pg_advisory_unlock(3)');
    await recycling;
    await admin('recycleRejected', { type: 't' });
    expect(await rows(TRAIL)).toEqual(['1', '2', '3', '4']);
    expect(await rows('select status from rowgate.messages')).toEqual(['succeeded']);
  });

  test('sizes its batches by the unpacked bodies', async () => {
    const { send, sql, rows, admin } = await setUp(TABLES, { type: { source, checks, steps: [ADD] } });
    await send(times(4, (v) => ({ v })));
    for (const v of [1, 2, 3, 4]) {
      const body = gzipSync(`{"v":${v}}`.padEnd(900_000));
      await sql('update rowgate.message_records set body = $1 where key = $2', [body, `m${v - 1}`]);
    }

    await sql('insert into known select generate_series(1, 4)');
    expect(await admin('recycleRejected', { type: 't' })).toMatchObject({ loaded: 4 });
    expect(await rows('select count(*) from trail group by xmin::text')).toEqual(['2', '2']);
  });
});
