import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';
import { until } from '../support/wait.js';

const PARTITIONS = 45;

const ADD = (table: string) => ({
  name: 'add',
  update: table,
  match: { k: 'k' },
  set: { n: '$target.n + v' },
  on: { zero: { log: 'Missed', then: 'nextRow' } },
});

describeWith(['postgres'], 'a table with many partitions', () => {
  const target = useTarget();
  const { run, column } = target;
  const sql = (text) => target.database.sql(text);

  /** @param keyAt gives, in SQL, the key at which the partition `i` starts */
  async function createTable(table: string, type: string, keyAt: string, by = 'range') {
    const bound = by === 'range' ? 'from (%L) to (%L)' : 'in (%L)';
    await sql(`
      create table ${table} (k ${type}, n int default 0) partition by ${by} (k);
      create table ${table}_rest partition of ${table} default;
      create function ${table}_key(i int) returns ${type} return ${keyAt};
      do $$ begin for i in 1..${PARTITIONS} loop
        execute format('create table ${table}_%s partition of ${table} for values ${bound}', i, ${table}_key(i), ${table}_key(i + 1));
      end loop; end $$`);
  }

  test.each([
    ['int', 'range', '(i - 20) * 10', '1', '{-2147483648, 2147483647}'],
    ['smallint', 'list', 'i * 3 - 30', '1', '{-32768}'],
    ['bigint', 'range', '9007199254740992000 + i * 3', '1', '{-9223372036854775808, 9223372036854775807}'],
    ['date', 'range', `'2024-01-01'::date + i * 7`, '1', '{infinity, -infinity, 0044-03-15 BC, 12024-01-01}'],
    ['timestamp', 'range', `'2024-10-26'::timestamp + i * interval '1 h'`, `interval '1 us'`, '{infinity}'],
    ['timestamptz', 'range', `'2024-10-26Z'::timestamptz + i * interval '1 h'`, `interval '1 us'`, '{-infinity}'],
  ])('has each row found, on and beside every bound of %s by %s', async (type, by, keyAt, unit, extremes) => {
    const table = `by_${type}`;
    await createTable(table, type, keyAt, by);
    await sql(`insert into ${table} (k)
      select ${table}_key(i) + ${unit} * step from generate_series(0, ${PARTITIONS + 2}) i, generate_series(-1, 1) step
      union select unnest('${extremes}'::${type}[])`);
    const bodies = (await column(`select k::text from ${table}`)).map((k) => ({ k, v: 1 }));

    const steps = [{ ...ADD(table), name: 'set', set: { n: 10 } }, ADD(table)];
    const kinds = await run(target.type(steps, { timezone: 'Europe/Berlin' }), [...bodies, { k: null }]);

    expect(kinds).toEqual([...bodies.map(() => 'succeeded'), 'dead']);
    expect(await column(`select distinct n from ${table}`)).toEqual(['11']);
  });

  test('has a row moved to a partition far from its own, and found there', async () => {
    await createTable('moving', 'int', 'i');
    await sql('insert into moving (k) values (1), (2)');
    const move = { ...ADD('moving'), set: { k: 'v', n: '$target.n + 1' } };

    const bodies = [
      { k: 1, v: 44 },
      { k: 2, v: 20 },
      { k: 44, v: 3 },
    ];
    await run(target.type([move]), bodies);

    expect(await column('select k, n from moving order by k')).toEqual(['3', '2', '20', '1']);
  });

  test("keeps an application's concurrent update, and locks only the partitions near the row", async () => {
    await createTable('contested', 'int', 'i');
    await sql('insert into contested (k) values (10), (11)');
    const application = new pg.Client(target.database.url);
    await application.connect();
    onTestFinished(() => application.end());

    await application.query('begin; update contested set n = n + 100 where k = 10');
    const running = run(target.type([ADD('contested')]), [
      { k: 10, v: 1 },
      { k: 11, v: 1 },
    ]);
    const locked = await until('the worker waits for the row', async () => {
      const [count] = await column(`
        with locks as materialized (select * from pg_locks)
        select count(distinct relation) from locks join pg_inherits on inhrelid = relation
        where inhparent = 'contested'::regclass and pid in (select pid from locks where not granted)`);
      return Number(count);
    });
    await application.query('commit');
    await running;

    expect(locked).toBeLessThan(PARTITIONS / 4);
    expect(await column('select n from contested order by k')).toEqual(['101', '1']);
  });
});
