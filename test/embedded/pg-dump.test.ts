import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applySchema, openProjectDatabase } from '../../src/embedded/apply-schema.js';
import type { EmbeddedDatabase } from '../../src/embedded/embedded-database.js';

// Each is the output of `pg_dump -s` for a schema of its own, with owners, grants and a policy, beside a `rowgate` schema.
const dumpOf = (version: number) => readFileSync(new URL(`dumps/postgres-${version}.sql`, import.meta.url), 'utf8');
const configOf = (schemaSql: string | undefined) => ({ dir: 'config', schemaSql }) as never;

let embedded: EmbeddedDatabase;
beforeAll(async () => {
  embedded = await openProjectDatabase(configOf(undefined));
}, 60_000);
afterAll(() => embedded.close());

test.each([15, 18])(
  'a dump of Postgres %i serves as schema.sql, and leaves the settings as they were',
  async (version) => {
    const { db } = embedded;
    const settings = async () => (await db.query('select name, setting from pg_settings order by name')).rows;
    const before = await settings();

    await applySchema(db, configOf(dumpOf(version)));
    // Each dump of one database has another key.
    await applySchema(db, configOf(dumpOf(version).replaceAll(/(?<=restrict )\w+/g, 'another')));

    await db.query(`insert into shop${version}.orders (note) values ('a')`);
    expect((await db.query(`select * from shop${version}.notes`)).rows).toEqual([{ note: 'a' }]);
    expect(await settings()).toEqual(before);
  },
);

test('what was added below a dump runs too, whatever the dump ends in', async () => {
  const heading = '-- Name: rowgate; Type: SCHEMA; Schema: -; Owner: app\nCREATE SCHEMA rowgate;\n';
  const dump = dumpOf(18).replace(/-- Name:.*(?=-- PostgreSQL database dump complete)/s, heading);
  await applySchema(embedded.db, configOf(`${dump}create table added (n int)`));

  expect((await embedded.db.query('select from public.added')).rows).toEqual([]);
});

test('an error in a dump is given its line', async () => {
  const dump = dumpOf(18).replace('CREATE VIEW', 'CREATE VEIW');
  const line = dump.slice(0, dump.indexOf('VEIW')).split('\n').length;

  await expect(applySchema(embedded.db, configOf(dump))).rejects.toThrow(`schema.sql:${line} `);
});
