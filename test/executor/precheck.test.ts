import { expect, test } from 'vitest';
import { TypeRunner } from '../../src/origins/messages/type-runner.js';
import { jobsOf, runToTheEnd } from '../support/run-type.js';
import { describeWith } from '../support/servers.js';
import { useTarget } from '../support/target.js';

describeWith(['postgres'], 'after a constraint has refused a row', () => {
  const target = useTarget();
  let tables = 0;

  /** Runs a bad message and then the bodies.  */
  async function runAfter(bad, column, bodies, more = {}) {
    const [runs, sieve] = [`runs${++tables}`, `sieve${tables}`];
    await target.database.sql(`
      create table if not exists known as select 1 as v;
      create unique index if not exists known_v on known (v);
      create table ${runs} (n serial); create table ${sieve} (v ${column})`);

    const type = target.type([
      { name: 'count', insert: runs },
      { name: 'find', seek: 'known', match: { v: 'v' } },
      { name: 'add', insert: sieve, set: { v: 'v' }, ...more },
    ]);
    const runner = new TypeRunner(target.db, type);
    await runToTheEnd(runner, jobsOf(type, [bad]));

    const kinds = await runToTheEnd(runner, jobsOf(type, bodies, 1));
    const [kept] = (await target.column(`select count(*) from ${runs}`)).map(Number);
    return { dead: kinds.flatMap((kind, index) => (kind === 'dead' ? [index] : [])), kept };
  }

  const among = (odd) => Array.from({ length: 100 }, (_, index) => odd[index] ?? { v: 1 });

  test.each([
    ['int check (v > 0)', -1],
    ['int references known (v)', 2],
    ['int not null', null],
  ])('the next rows that break it fail alone: %s', async (column, v) => {
    const bodies = among({ 20: { v }, 70: { v } });
    expect(await runAfter({ v }, column, bodies)).toEqual({ dead: [20, 70], kept: 98 });
  });

  test('so do rows whose unique value the table holds', async () => {
    const bodies = Array.from({ length: 100 }, (_, index) => ({ v: index === 20 || index === 70 ? -1 : index }));
    const result = await runAfter([{ v: -1 }, { v: -1 }], 'int unique', bodies);
    expect(result).toEqual({ dead: [20, 70], kept: 99 });
  });

  test('so do rows that break it with what a seek finds, or fails to', async () => {
    const bodies = among({ 20: { v: 2 }, 70: { v: 3 } });
    const result = await runAfter({ v: 2 }, 'int not null', bodies, { set: { v: '$find.v' } });
    expect(result).toEqual({ dead: [20, 70], kept: 98 });
  });

  test('rows that break it with a value from an earlier write fail alone', async () => {
    const late = { set: { v: 'v + 0 * $count.n' } };
    const bodies = among({ 20: { v: -1 }, 70: { v: -1 } });
    const result = await runAfter({ v: -1 }, 'int check (v > 0), id serial', bodies, late);
    expect(result).toMatchObject({ dead: [20, 70], kept: 98 });
  });

  test('updates that leave a unique value as it is are not taken for those that break it', async () => {
    await target.database.sql(`
      create table people (id int primary key, mail int unique, seen int);
      insert into people select n, n, 0 from generate_series(0, 99) n`);
    const set = { mail: 'v', seen: '$target.seen + 1' };
    const type = target.type([{ name: 'see', update: 'people', match: { id: 'k' }, set }]);
    const runner = new TypeRunner(target.db, type);
    await runToTheEnd(runner, jobsOf(type, [{ k: '1', v: 2 }]));

    const bodies = Array.from({ length: 98 }, (_, id) => ({ k: String(id), v: id === 20 ? 99 : id }));
    const kinds = await runToTheEnd(runner, jobsOf(type, bodies, 1));
    expect(kinds.filter((kind) => kind === 'dead')).toHaveLength(1);
    expect(await target.column('select count(*) from people where seen = 1')).toEqual(['97']);
  });

  test('a row that would break it, but passes the step by, succeeds', async () => {
    const bodies = among({ 20: { v: -1, k: 'pass' }, 70: { v: -1 } });
    const result = await runAfter({ v: -1 }, 'int check (v > 0)', bodies, { when: "COALESCE(k, '') <> 'pass'" });
    expect(result).toMatchObject({ dead: [70], kept: 99 });
  });

  test('a value for which it cannot be evaluated fails only its own row', async () => {
    const result = await runAfter({ v: -1 }, 'int check (1 / v > 0)', among({ 20: { v: 0 }, 70: { v: -1 } }));
    expect(result).toMatchObject({ dead: [20, 70], kept: 98 });
  });
});
