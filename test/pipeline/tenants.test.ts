import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseType } from '../../src/definition/parse-type.js';
import { runType } from '../../src/origins/loads/run-type.js';
import { recycle } from '../../src/origins/rejected/recycle.js';
import { traceMessage } from '../../src/origins/trace/trace-message.js';
import { explainPlan } from '../../src/plan/explain/explain-plan.js';
import { loadSamplePlan } from '../../src/plan/load-plan.js';
import { openDatabase } from '../../src/postgres/database.js';
import { Subject, useJobs } from '../origins/messages/jobs-site.js';
import { temporaryFolder } from '../support/folder.js';
import { describeWith } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { times } from './support.js';

const TRAIL = `(n serial, what text check (what <> 'bad'))`;

describeWith(['postgres'], 'tenants', () => {
  const site = useJobs();
  const trailOf = async (schema, table) =>
    (await site.database.rows(`select what from "${schema}".${table} order by n`)).flat();

  /** A type whose table is in `public` too, and in a schema for each of these tenants. */
  async function withSchemas(tenants: string[], keys = {}) {
    const { type } = await site.subject();
    const add = (k) => site.database.sql(`create schema "${type.name}_${k}" create table ${type.name} ${TRAIL}`);
    for (const k of tenants) await add(k);

    const subject = site.redefine(type.name, { schema: 'TRAIL_{k}', ...keys });
    return { subject, add, trail: (k) => trailOf(`${type.name}_${k}`, type.name) };
  }

  test('each get their own rows, in order, and share a transaction however their messages are mixed', async () => {
    const { subject, trail } = await withSchemas(['a', "B'; --"]);
    await subject.run(...times(40, (n) => subject.job({ what: `${n}`, k: n % 2 ? 'a' : "B'; --" })));

    expect(await trail('a')).toEqual(times(20, (n) => `${2 * n - 1}`));
    expect(await trail("B'; --")).toEqual(times(20, (n) => `${2 * n}`));
    expect(await subject.trail()).toEqual([]);
    const { name } = subject.type;
    expect(await site.database.rows(`select count(distinct xmin::text) < 20 from ${name}_a.${name}`)).toEqual([['t']]);
  });

  test('keep the order of a key, and of a table that they share', async () => {
    await site.database.sql(`create table shared ${TRAIL}; create table latest (id int primary key, what text)`);
    const jobs = (subject) => times(12, (n) => subject.job({ what: `${n}`, k: 'abba'[n % 4] }));

    const steps = [{ name: 'note', insert: 'public.shared', set: { what: 'what' } }];
    const keyed = (await withSchemas(['a', 'b'], { key: 'fails', steps })).subject;
    await keyed.run(...jobs(keyed));
    expect(await trailOf('public', 'shared')).toEqual(times(12, String));

    const save = { name: 'save', upsert: 'public.latest', match: { id: 1 }, set: { what: '$target.what & what' } };
    for (const tenancy of [{}, { schema: undefined, settings: { 'app.user': 'k' } }]) {
      await site.database.sql('truncate latest');
      const { subject } = await withSchemas(['a', 'b'], { ...tenancy, steps: [save] });
      await subject.run(...jobs(subject));
      expect(await site.database.rows('select what from latest')).toEqual([['123456789101112']]);
    }
  });

  test('wait for a schema or a table that is not there, while others go on', async () => {
    const { subject, add, trail } = await withSchemas(['a']);
    await site.database.sql(`create schema ${subject.type.name}_empty`);
    const jobs = () => ['new', 'empty', 'a', 'new'].map((k, n) => subject.job({ what: `${n}`, k }));

    expect(await subject.run(...jobs())).toEqual(['retry', 'retry', 'succeeded', 'retry']);
    await add('new');
    await subject.skipAhead();
    expect(await subject.run(...jobs())).toEqual(['succeeded', 'retry', 'duplicate', 'succeeded']);
    expect([await trail('new'), await subject.trail()]).toEqual([['0', '3'], []]);
  });

  test.each([
    ['p{k}', ['g_catalog', 'g_temp', 'ublic', null, 'x'.repeat(63), 'a\0']],
    ['r{k}', ['owgate']],
    ['i{k}', ['nformation_schema']],
  ])('cannot make %s name a schema that is no tenant', async (schema, names) => {
    const subject = await site.subject({ schema });
    const kinds = await subject.run(...names.map((k, n) => subject.job({ what: `${n}`, k })));
    expect([kinds, await subject.trail()]).toEqual([names.map(() => 'dead'), []]);
  });

  test('are found for sql steps, loads, recycling, traces and explain', async () => {
    const steps = [{ name: 'note', sql: 'insert into TRAIL (what) values (:what)', params: { what: 'what' } }];
    const { subject, trail } = await withSchemas(['a', 'b'], { steps });
    const { type } = subject;

    const dir = temporaryFolder(onTestFinished, { 'rows.csv': 'what,k\n1,a\n2,b\nbad,b\n3,a\n4,\n' });
    const load = await runType(site.db, { checks: [] }, type, { file: join(dir, 'rows.csv') });
    expect(load).toMatchObject({ loaded: 3, rejected: 2 });
    expect(
      await subject.run(
        subject.job([
          { what: '5', k: 'a' },
          { what: '6', k: 'b' },
        ]),
      ),
    ).toEqual(['dead']);
    expect([await trail('a'), await trail('b')]).toEqual([['1', '3', '5'], ['2']]);

    await site.database.sql(`alter table ${type.name}_b.${type.name} drop constraint ${type.name}_what_check`);
    expect(await recycle(site.db, type)).toMatchObject({ loaded: 2, rejected: 1 });
    expect([await trail('b'), await subject.trail()]).toEqual([['2', 'bad', '6'], []]);

    const trace = async (k) => (await traceMessage(site.db, type, Buffer.from(`{"what":"bad","k":"${k}"}`))).status;
    expect([await trace('a'), await trace('b'), await trace('c')]).toEqual(['failed', 'success', 'retry']);
    expect(await explainPlan(site.db, await loadSamplePlan(site.db, type))).toMatchObject({ schema: `${type.name}_a` });
  });

  test('see only their own rows under a policy, and leave no setting behind', async () => {
    const role = uniqueName();
    await site.database.sql(`create role ${role} in role pg_read_all_data, pg_write_all_data;
      create table counts (tenant int default current_setting('app.tenant')::int, what text, n int, unique (tenant, what));
      alter table counts enable row level security;
      create policy own on counts using (tenant = current_setting('app.tenant')::int)`);
    const db = openDatabase(`${site.database.url}?options=-c role=${role}`, { schema: 'rowgate', connections: 1 });
    onTestFinished(() => db.close().then(() => site.database.sql(`drop role ${role}`)));

    const type = parseType(`{ type: counts, settings: { app.tenant: k }, source: { fields: { k: text, what: text } },
      steps: [{ name: add, upsert: counts, match: { what: what }, set: { n: "COALESCE($target.n, 0) + 1" } }] }`);
    const subject = new Subject(type, db, site.database);
    await subject.run(...times(30, (n) => subject.job({ what: 'x', k: `${n % 3}` }, { id: `${n}` })));

    expect((await site.database.rows('select tenant, n from counts order by 1')).join(' ')).toBe('0,10 1,10 2,10');
    expect((await db.query(`select current_setting('app.tenant') as left`)).rows).toEqual([{ left: '' }]);
    expect(await explainPlan(db, await loadSamplePlan(db, type))).toMatchObject({ settings: ['app.tenant'] });
  });
});

test.each([
  ['schema: "{k}"', 'Begin with a fixed part'],
  ['schema: public', 'no tenant can have'],
  ['schema: "pg_{k}"', 'no tenant can have'],
  ['schema: "t{$s.id}"', 'before any step'],
  ['settings: { role: k }', 'a name with a dot'],
  ['settings: { app.id: UUID() }', 'always come out the same'],
])('%s is refused', (keys, cause) => {
  const text = `type: t\n${keys}\nsource: { fields: { k: text } }\nsteps: [{ name: s, seek: t }]`;
  expect(() => parseType(text)).toThrow(cause);
});
