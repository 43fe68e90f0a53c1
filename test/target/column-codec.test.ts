import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { codecFor, writeUntyped } from '../../src/target/codecs/column-codec.js';
import { parseJson, stringifyJson } from '../../src/values/json/json.js';
import { CalendarDate } from '../../src/values/time/calendar-date.js';
import { toTimestamp } from '../../src/values/time/convert-time.js';
import type { Value } from '../../src/values/value.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

const ZONE = 'America/New_York';
let db: TestDatabase;

beforeAll(async () => {
  db = await createDatabase("create type mood as enum ('sad', 'so so')");
});
afterAll(() => db.drop());

function codec(type: string, timezone = ZONE) {
  const name = type.replace(/\[\]|"/g, '');
  return codecFor(
    { name, category: { text: 'S', interval: 'T' }[name] ?? 'U', isArray: type.endsWith('[]') },
    timezone,
  );
}

async function printed(type: string, input: string | null): Promise<string> {
  const [row] = await db.rows(`select $1::${type}`, [input]);
  return row?.[0] ?? 'NULL';
}

test.each(
  Object.entries({
    int2: ['-32768'],
    int8: ['9223372036854775807', '-9223372036854775808', '9007199254740993'],
    numeric: ['12345678901234567.89', '0.000000000000000000001', 'NaN', '-Infinity'],
    float8: ['0.30000000000000004', '1e308', '5e-324', 'Infinity'],
    bool: ['t', 'f'],
    text: ['', 'NULL', 'C:\\u0000x 😀'],
    date: ['2026-03-01', '0044-03-15 BC', '5874897-12-31', 'infinity', '-infinity'],
    timestamp: ['2026-03-08 02:30:00.123456', '2026-11-01 01:30', '1800-01-01 00:00', '-infinity'],
    timestamptz: [
      '2026-11-01 01:30-04',
      '0001-01-01 00:00:00.5+00:53:28 BC',
      '294276-12-31 23:59:59.999999Z',
      'infinity',
    ],
    time: ['23:59:59.999999'],
    interval: ['1 mon 2 days 00:00:00.000001'],
    jsonb: ['[9007199254740993, {"a": "\\\\u0000"}]', '"123"', '{}'],
    bytea: ['\\x00ff', '\\x'],
    uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    mood: ['so so'],
    'text[]': ['{}', '{"",NULL,"NULL","a\\"b\\\\","{,} "}', '{{a,b},{c,d}}'],
    'numeric[]': ['{12345678901234567.89,NULL}'],
    'jsonb[]': ['{"[1, 2]","{\\"a\\": 9007199254740993}"}'],
    'timestamptz[]': ['{"2026-01-01 00:00:00.000001Z",infinity}'],
    'bytea[]': ['{"\\\\x00"}'],
    'mood[]': ['{sad,"so so"}'],
    'box[]': ['{(1,1),(0,0);(2,2),(1,1)}'],
  }),
)('a %s that is read and written back is the same to Postgres', async (type, inputs) => {
  const { read, write } = codec(type);
  for (const input of inputs) {
    const before = await printed(type, input);
    expect(await printed(type, write(read(before)))).toBe(before);
  }
});

test.each<[string, Value, string]>([
  ['int4', '42', '42'],
  ['text', { a: [1] }, '{"a":[1]}'],
  ['jsonb', ['a', 1], '["a", 1]'],
  ['jsonb', '{"a":1}', '"{\\"a\\":1}"'],
  ['jsonb', null, 'NULL'],
  ['int4[]', [1, null], '{1,NULL}'],
  ['bytea', 'é\0\\', '\\xc3a9005c'],
  ['uuid', '{A0EEBC999C0B4EF8BB6D6BB9BD380A11}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
  ['timestamp', '2026-07-01T12:00:00Z', '2026-07-01 08:00:00'],
  ['timestamp', new CalendarDate(0), '1970-01-01 00:00:00'],
])('a %s column takes %j', async (type, value, expected) => {
  expect(await printed(type, codec(type).write(value))).toBe(expected);
});

test.each<[string, Value, string]>([
  ['int4', 1.5, '22P02'],
  ['int4', 2147483648, '22003'],
  ['int8', parseJson('9223372036854775808'), '22003'],
  ['int4[]', [1.5], '22P02'],
  ['int4[]', 1, '22P02'],
  ['text', 'a\0', '22021'],
  ['text', 'a\ud800', '22021'],
  ['text[]', ['a\0'], '22021'],
  ['jsonb', { 'a\0': 1 }, '22P05'],
  ['bytea', '\udc00', '22021'],
  ['date', '2026-03-01 10:00', '22007'],
  ['date', 'tomorrow', '22007'],
  ['time', '2026-03-01 10:00', '22007'],
  ['uuid', 'a0eebc99', '22P02'],
  ['name', 'é'.repeat(32), '22001'],
  ['"char"', 'ab', '22001'],
])('a %s column refuses %j', (type, value, code) => {
  expect(() => codec(type).write(value)).toThrow(expect.objectContaining({ name: 'ValueError', code }));
});

test('columns are read as values of their kind', async () => {
  expect(stringifyJson(codec('int8[]').read('[0:1]={9007199254740993,NULL}'))).toBe('[9007199254740993,null]');
  expect(codec('bpchar').read(await printed('char(5)', ' ab'))).toBe(' ab');
});

test('an untyped timestamp is right whether or not Postgres takes it with a zone', async () => {
  const text = writeUntyped(toTimestamp('2026-07-01T12:00:00.000001Z', ZONE), ZONE);

  expect(await printed('timestamp', text)).toBe('2026-07-01 08:00:00.000001');
  expect(await printed("timestamptz at time zone 'UTC'", text)).toBe('2026-07-01 12:00:00.000001');
});

test.each([ZONE, 'Europe/Dublin', 'Australia/Lord_Howe', 'Pacific/Apia'])(
  'a time with no offset in %s is the instant that Postgres takes it for, through every change of the clocks',
  async (zone) => {
    const rows = await db.rows(
      `select at, extract(epoch from at at time zone $1)::bigint
       from generate_series(timestamp '2011-01-01', '2012-01-02', '30 minutes') at`,
      [zone],
    );
    const { write } = codec('timestamp', zone);

    const wrong = rows.filter(
      ([at = null, epoch]) => toTimestamp(at, zone).epochSeconds !== Number(epoch) || write(at) !== at,
    );
    expect(wrong).toEqual([]);
  },
);

test("the calendar is Postgres's over its whole range", async () => {
  const days = fc.sample(fc.oneof(fc.integer({ min: -2_440_588, max: 200_000 }), fc.nat(2e9)), {
    seed: 1,
    numRuns: 3000,
  });
  const texts = (await db.rows("select date '1970-01-01' + unnest($1::int[])", [days])).map(([text]) => text ?? '');
  const { read, write } = codec('date');

  expect(days.map((day) => write(new CalendarDate(day)))).toEqual(texts);
  expect(texts.map(read)).toEqual(days.map((day) => new CalendarDate(day)));
});
