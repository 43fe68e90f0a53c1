import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readTables } from '../../src/target/catalog.js';
import { codecFor } from '../../src/target/codecs/column-codec.js';
import { parameterWriter, readParameterTypes } from '../../src/target/codecs/parameter-codec.js';
import { writerFor } from '../../src/target/codecs/term-value.js';
import { toDate, toTimestamp } from '../../src/values/time/convert-time.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

const VALUES = {
  boolean: true,
  number: 10,
  digits: '123456',
  negative: -1,
  date: toDate('2026-03-01', 'UTC'),
  timestamp: toTimestamp('2026-03-01T10:00:00Z', 'UTC'),
  pair: [1, 5],
  triple: [1, 2, 3],
  object: { minutes: 15 },
  nothing: {},
};
const ALL = Object.keys(VALUES).join(' ');

/** The values that each type takes. It must refuse every other, by itself or by Postgres. */
const TAKEN = {
  'text, varchar, citext, jsonb': ALL,
  'int8, numeric, float8, money': 'number digits negative',
  oid: 'number digits',
  bool: 'boolean',
  date: 'date',
  'timestamp, timestamptz': 'date timestamp',
  'time, timetz, interval, lasting, lasting_list, uuid, varbit, inet, cidr, macaddr, mood, duo': '',
  'int4range, numrange, int4multirange, point, line, lseg, box, path, polygon, circle, time[], interval[]': '',
  bytea: 'digits',
  hstore: 'object nothing',
  xml: 'boolean number digits negative date timestamp',
  tsvector: 'boolean number digits negative date',
  'int4[], text[], jsonb[]': 'pair triple',
};
const TYPES = Object.entries(TAKEN).flatMap(([types, taken]) => types.split(', ').map((type) => [type, taken]));

let db: TestDatabase;
let client: pg.Client;

beforeAll(async () => {
  db = await createDatabase(`
    create extension hstore; create extension citext;
    create type mood as enum ('sad'); create type duo as (a int, b int);
    create domain span as interval; create domain lasting as span; create domain lasting_list as lasting[];
    create table t (${TYPES.map(([type], index) => `c${index} ${type}`).join()})`);
  client = new pg.Client(db.url);
  await client.connect();
});
afterAll(async () => {
  await client.end();
  await db.drop();
});

async function columnOf(type: string) {
  const [table] = await readTables(client, [{ schema: undefined, name: 't' }]);
  return table.columns[TYPES.findIndex(([name]) => name === type)];
}

async function parameterTypesOf(type: string) {
  await client.query('begin');
  return readParameterTypes(client, `select $1::${type}`).finally(() => client.query('rollback'));
}

/** What Postgres makes of the value, or undefined if it is refused on the way. */
async function stored(type: string, write, value): Promise<string | undefined> {
  try {
    return (await client.query(`select $1::${type}::text as stored`, [write(value)])).rows[0].stored;
  } catch (error) {
    if (!/^(22|42601|XX000)/.test(error.code)) throw error;
    return undefined;
  }
}

async function takenBy(type: string, write): Promise<string> {
  const taken = [];
  for (const [name, value] of Object.entries(VALUES))
    if ((await stored(type, write, value)) !== undefined) taken.push(name);
  return taken.join(' ');
}

test.each(TYPES)('a column of the type %s takes only the values that it can hold', async (type, taken) => {
  const { write } = codecFor((await columnOf(type)).type, 'UTC');
  expect(await takenBy(type, write)).toBe(taken);
});

test.each([
  ['interval', '900', undefined],
  ['interval', 0, '00:00:00'],
  ['interval', 'PT15M', '00:15:00'],
  ['interval[]', '{900}', undefined],
  ['time', '10:00:00+02', undefined],
  ['time', '03/04/2026 10:00', undefined],
  ['time', '2:30 PM', '14:30:00'],
  ['timetz', '10:00:00+02', '10:00:00+02'],
  ['timetz', '10:00 03/04/2026', undefined],
  ['date[]', '{03/04/2026}', undefined],
  ['date[]', '{2026-03-01}x', undefined],
  ['timestamp[]', '{ "2026-03-01 10:00+02", NULL }', '{"2026-03-01 08:00:00",NULL}'],
  ['hstore', { 'a"': 'b\\', n: null }, '"n"=>NULL, "a\\""=>"b\\\\"'],
  ['int4range', '[1,5)', '[1,5)'],
])('as a %s, %j is %j, in a column and in a parameter', async (type, value, expected) => {
  const [inferred] = await parameterTypesOf(type);

  expect(await stored(type, codecFor(inferred, 'UTC').write, value)).toBe(expected);
  expect(await stored(type, parameterWriter(inferred, 'UTC'), value)).toBe(expected);
});

test.each([
  ['interval', VALUES.object, undefined],
  ['int4range', VALUES.pair, undefined],
  ['time', 123_456, undefined],
  ['date', 20_260_301, undefined],
  ['date', '03/04/2026', undefined],
  ['date', '1 March 2026', '2026-03-01'],
  ['date', VALUES.timestamp, '2026-03-01'],
  ['timestamp', '2026-03-01T10:00+02:00', '2026-03-01 08:00:00'],
  ['jsonb', '{"a":1}', '{"a": 1}'],
  ['int4[]', VALUES.pair, '{1,5}'],
])('a parameter of the type %s reads %j as %j', async (type, value, expected) => {
  const [inferred] = await parameterTypesOf(type);
  expect(await stored(type, parameterWriter(inferred, 'UTC'), value)).toBe(expected);
});

test('a statement that cannot be prepared has no parameter types, and spoils no transaction', async () => {
  await client.query('begin');
  expect(await readParameterTypes(client, 'select $1::int from absent')).toEqual([]);
  expect((await client.query('commit')).command).toBe('COMMIT');
});

test.each(['eq', 'gt', 'like', 'ignoreCase', 'in'] as const)(
  'a term "%s" refuses an object for an interval',
  async (operator) => {
    const { write } = writerFor({ column: await columnOf('interval'), operator }, 'UTC');
    expect(() => write(operator === 'in' ? [VALUES.object] : VALUES.object)).toThrow('An object does not fit');
  },
);
