import { describe, expect, test } from 'vitest';
import { csv, workshops } from '../../checks/workshop.js';

const setUp = workshops();
const TARGET = 'create table target (v int check (v > 0)); create table trail (v int)';
const ADD = { name: 'add', insert: 'target', set: { v: 'v' } };
const TYPE = { source: { fields: { v: 'integer' } }, steps: [ADD] };
const COUNT = 'select count(*), count(distinct v) from target';
const NUMBERS = csv('v', 1500, String);

/** Options that interrupt a run once its first part has committed. */
function interrupted(id?: string) {
  const controller = new AbortController();
  return { id, signal: controller.signal, onProgress: () => controller.abort() };
}

describe('a file', () => {
  test('goes on after an interruption, and then never loads again under its id', async () => {
    const { run, rows } = await setUp(TARGET, { type: TYPE });
    expect(await run(NUMBERS, interrupted('a'))).toMatchObject({ status: 'failed', ending: 'stopped', loaded: 100 });

    await expect(run(NUMBERS.replace('\n7\n', '\n8\n'), { id: 'a' })).rejects.toThrow('Give each file its own id');
    expect(await run(NUMBERS, { id: 'a' })).toMatchObject({ status: 'success', resumedAfter: 100, loaded: 1500 });
    expect(await run(NUMBERS, { id: 'a' })).toMatchObject({ status: 'success', ending: 'repeated' });
    await expect(run(`${NUMBERS}9\n`, { id: 'a' })).rejects.toThrow('Give each file its own id');

    expect(await rows(COUNT)).toEqual(['1500|1500']);
    expect(await rows('select message_id, status from rowgate.messages')).toEqual(['a|succeeded']);
  });

  test('loads each row once when two runs have the same id', async () => {
    const { run, rows, file } = await setUp(TARGET, { type: TYPE });
    const options = { id: 'a', file: await file(NUMBERS) };

    await Promise.allSettled([run(undefined, options), run(undefined, options)]);
    expect(await rows(COUNT)).toEqual(['1500|1500']);
  });

  test('that cannot be read to its end goes on once it is mended', async () => {
    const { run, rows } = await setUp(TARGET, { type: TYPE });
    const long = csv('v,padding', 1500, (number) => `${number},${'x'.repeat(200)}`);

    const broken = await run(`${long}"1501,x\n`);
    expect(broken).toMatchObject({ status: 'failed', reason: expect.stringContaining('line 1502') });
    expect(await run(`${long}1501,x\n`, { id: broken.id })).toMatchObject({ status: 'success', loaded: 1501 });
    expect(await rows(COUNT)).toEqual(['1501|1501']);
  });

  test('whose row asks for a retry fails, and that row later repeats no committed write', async () => {
    const steps = [
      { name: 'note', insert: 'trail', set: { v: 'v' }, on: { success: { transaction: 'commit' } } },
      { name: 'find', seek: 'target', match: { v: 'v' }, on: { zero: { endJob: 'retry' } } },
    ];
    const { run, rows, sql } = await setUp(`${TARGET}; insert into target values (1), (3)`, {
      type: { ...TYPE, steps },
    });
    expect(await run('v\n1\n2\n3\n', { id: 'a' })).toMatchObject({ status: 'failed', loaded: 1, rejected: 0 });

    await sql('insert into target values (2)');
    expect(await run('v\n1\n2\n3\n', { id: 'a' })).toMatchObject({ status: 'success', loaded: 3 });
    expect(await rows('select v from trail order by v')).toEqual(['1', '2', '3']);
    expect(await rows('select count(*) from rowgate.journal')).toEqual(['0']);
  });

  test('with commit: message is all or nothing, however long', async () => {
    const { run, rows, admin } = await setUp(TARGET, { type: { ...TYPE, commit: 'message' } });
    const long = csv('v,padding', 1500, (number) => `${number},${'x'.repeat(200)}`);

    expect(await run(`${long}-1,x\n`, { id: 'a' })).toMatchObject({ ending: 'refused', loaded: 0, rejected: 1 });
    expect(await admin('recycleRejected', { type: 't' })).toMatchObject({ skipped: 1 });
    expect(await rows(COUNT)).toEqual(['0|0']);

    expect(await run(long, { id: 'a' })).toMatchObject({ status: 'success', loaded: 1500, rejected: 0 });
    expect(await rows('select count(*) from rowgate.rejected_rows')).toEqual(['0']);
  });

  test('loads the other rows when one has a value that its column cannot take', async () => {
    const { run, rows } = await setUp(TARGET, { type: TYPE });

    expect(await run('v\n1\n99999999999\n2\n')).toMatchObject({ loaded: 2, rejected: 1, code: '22003' });
    expect(await run('v\n3\n-1\n4\n')).toMatchObject({ loaded: 2, rejected: 1, code: '23514' });
    expect(await rows(COUNT)).toEqual(['4|4']);
  });

  test.each([
    ['Rowgate', '99999999999', '22003'],
    ['Postgres', '-1', '23514'],
  ])('that is long loses only the row that %s refuses, and loads no other twice', async (_, bad, code) => {
    const { run, rows } = await setUp(TARGET, { type: TYPE });

    const summary = await run(csv('v', 6000, (number) => (number === 4900 ? bad : String(number))));
    expect(summary).toMatchObject({ loaded: 5999, rejected: 1, code, causes: [{ first: [{ row: 4900 }] }] });
    expect(await rows(COUNT)).toEqual(['5999|5999']);
  });

  test('is summed up by cause, with lines', async () => {
    const { run } = await setUp(TARGET, { type: TYPE });

    expect((await run('v\n1\n-1\n\nx\n0\n1,2\n')).causes).toMatchObject([
      { cause: 'constraint target_v_check', rows: 2, first: [{ line: 3 }, { line: 6 }] },
      { cause: 'field v', first: [{ row: 3, line: 5 }] },
      { cause: 'row', message: expect.stringContaining('Line 7 has 2 cells') },
    ]);
  });
});

test('a type with no source runs once, from the step that is named', async () => {
  const steps = [1, 2].map((v) => ({ name: `add${v}`, sql: `insert into target values (${v})` }));
  const { run, rows } = await setUp(TARGET, { type: { commit: 'step', steps } });

  await run();
  await run(undefined, { from: 'add2' });
  expect(await rows('select v from target order by v')).toEqual(['1', '2', '2']);
});

describe('a table', () => {
  const staging = (key: string, count: number) =>
    `${TARGET}; create table staging (v int ${key}, result int); insert into staging select generate_series(1, ${count})`;
  const reading = (source: object) => ({ type: { ...TYPE, source: { ...TYPE.source, table: 'staging', ...source } } });

  test.each(['primary key', ''])('is loaded once by two runs at the same moment (%s)', async (key) => {
    const { run, rows } = await setUp(staging(key, 600), reading({ afterRow: 'delete' }));

    await Promise.all([run(), run()]);
    expect(await rows(COUNT)).toEqual(['600|600']);
    expect(await rows('select count(*) from staging union all select count(*) from rowgate.load_rows')).toEqual([
      '0',
      '0',
    ]);
  });

  test('gives its money as a number', async () => {
    const schema = `${TARGET}; create table staging (v money); insert into staging values (1200)`;
    const { run, rows } = await setUp(schema, reading({ afterRow: 'delete' }));

    await run();
    expect(await rows('select v from target union all select count(*) from staging')).toEqual(['1200', '0']);
  });

  test('goes on after an interruption, and leaves alone a row that has changed meanwhile', async () => {
    const source = { where: 'result is null', afterRow: { set: { result: '$add.v * 2' } } };
    const { run, rows, sql } = await setUp(staging('primary key', 300), reading(source));
    await run(undefined, interrupted('a'));
    await sql('update staging set result = -1 where v = 200');

    expect(await run(undefined, { id: 'a' })).toMatchObject({ loaded: 299, skipped: 1 });
    expect(await rows('select v from staging where result <> v * 2')).toEqual(['200']);
    expect(await run()).toMatchObject({ status: 'success', loaded: 0 });
  });

  test('that has stopped gives up a row of its copy to purge, and goes on without it', async () => {
    const { run, rows, admin } = await setUp(staging('primary key', 300), reading({}));
    await run(undefined, interrupted('a'));

    expect(await admin('purge', { search: '"v":250' })).toMatchObject({ rejectedRows: 1 });
    expect(await run(undefined, { id: 'a' })).toMatchObject({ loaded: 299 });
    expect(await rows('select v from staging except select v from target')).toEqual(['250']);
  });

  test('has a row rejected, and its work undone, if afterRow fails for it', async () => {
    const schema = `${staging('primary key', 20)}; create table pin (v int references staging); insert into pin values (7)`;
    const { run, rows } = await setUp(schema, reading({ afterRow: 'delete' }));

    expect(await run()).toMatchObject({ loaded: 19, rejected: 1, code: '23503' });
    expect(await rows('select v from staging except select v from target')).toEqual(['7']);
  });

  test.each(['primary key', ''])(
    'keeps one rejection for a row, which repeats no committed write (%s)',
    async (key) => {
      const steps = [
        { name: 'note', insert: 'trail', set: { v: 'v' } },
        { ...ADD, set: { v: 'v - 1' } },
      ];
      const { type } = reading({ afterRow: 'delete' });
      const { run, rows, sql, admin } = await setUp(staging(key, 2), { type: { ...type, commit: 'step', steps } });

      await run();
      await run();
      expect(await rows('select count(*) from rowgate.rejected_rows')).toEqual(['1']);

      await sql('alter table target drop constraint target_v_check');
      expect(await admin('recycleRejected', { type: 't' })).toMatchObject({ loaded: 1 });
      expect(await rows('select v from trail union all select v from staging order by 1')).toEqual(['1', '2']);
    },
  );
});

test('a query keeps its order and every digit, and one that Postgres refuses is a bad definition', async () => {
  const type = (query: string) => ({
    source: { query, fields: { v: 'decimal', at: 'timestamp' } },
    steps: [{ name: 'add', insert: 'exact', set: { v: 'v', at: 'at' } }],
  });
  const query = `select 9007199254740993.5 * n as v, timestamptz '2027-01-01 00:00:00.000001Z' as at
    from generate_series(1, 2) n order by n desc;`;
  const { run, rows, define } = await setUp('create table exact (id serial, v numeric, at timestamptz)', {
    type: type(query),
  });

  await run();
  expect(await rows('select v, extract(microseconds from at) from exact order by id')).toEqual([
    '18014398509481987|1',
    '9007199254740993.5|1',
  ]);
  await expect((await define({ type: type('select nothing') })).run()).rejects.toThrow(
    /one\.yaml:3:10 +Postgres refuses/,
  );
});
