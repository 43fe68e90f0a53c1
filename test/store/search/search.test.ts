import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { workshops } from '../../checks/workshop.js';
import { until } from '../../support/wait.js';

const setUp = workshops();
const SCHEMA = 'create table hits (email text, n int check (n > 0))';
const type = {
  source: { fields: { n: 'integer', email: 'text' } },
  steps: [{ name: 'save', insert: 'hits', set: { email: 'email', n: 'n' } }],
};

const VALUE = `Jö+"O'Neil"&co/€@x.example`;
const json = JSON.stringify({ email: VALUE });
const asciiJson = (text: string) =>
  text.replace(/[^ -~]|[+&]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
const windows1252 = (text: string) => Buffer.from(text.replace('€', '\x80'), 'latin1');

const BODIES: Record<string, [body: string | Buffer, envelope?: object]> = {
  plain: [VALUE],
  capitals: [VALUE.toUpperCase()],
  decomposed: [VALUE.normalize('NFD')],
  json: [asciiJson(json).replace('/', '\\/')],
  'json in json': [JSON.stringify({ inner: asciiJson(json) })],
  'broken json': [asciiJson(json).slice(0, -2)],
  long: [`${' '.repeat(50_000)}${asciiJson(json)}`],
  xml: ['<a>J&#246;&#x2B;&quot;O&apos;Neil&quot;<![CDATA[&]]>co/&#8364;@x.example</a>'],
  csv: [`n,email\n0,"${VALUE.replaceAll('"', '""')}"`],
  'json in csv': [`n,more\n0,"${json.replaceAll('"', '""')}"`],
  url: [`https://x.example/?to=${encodeURIComponent(VALUE)}`],
  'utf-16': [Buffer.from(`\ufeff${json}`, 'utf16le')],
  'utf-16 big-endian': [Buffer.from(json, 'utf16le').swap16()],
  gzip: [gzipSync(asciiJson(json))],
  deflate: [deflateSync(json), { contentEncoding: 'deflate' }],
  'unlabelled deflate': [deflateSync(json)],
  brotli: [brotliCompressSync(json.repeat(9)), { contentEncoding: 'br' }],
  'wrongly labelled': [json, { contentEncoding: 'br' }],
  'unnamed charset': [windows1252(json)],
  'named charset': [Buffer.from(json.replace('€', '\xa4'), 'latin1'), { contentType: 'text/csv; charset=iso-8859-15' }],
  'declared charset': [
    Buffer.from(`<?xml version="1.0" encoding="ISO-8859-15"?>${VALUE.replace('€', '\xa4')}`, 'latin1'),
  ],
};

async function withBodies(bodies: typeof BODIES) {
  const shop = await setUp(SCHEMA, { type });
  const client = await shop.connect();

  for (const [key, [body, envelope]] of Object.entries(bodies)) {
    await client.query(
      `insert into rowgate.message_records (type, key, status, attempts, body, envelope) values ('t', $1, 'dead', 1, $2, $3)`,
      [key, Buffer.from(body), envelope],
    );
  }
  return shop;
}

test.each([VALUE, 'o\'neil"&CO/', '@X.example'])('%s is found and purged however a body spells it', async (search) => {
  const { admin, rows } = await withBodies({ ...BODIES, other: [asciiJson('{"email":"Jö+al@y.example"}')] });

  const { deadLetters } = await admin('listDead', { search });
  expect(deadLetters.map(({ id }) => id).sort()).toEqual(Object.keys(BODIES).sort());

  await admin('purge', { search });
  expect(await rows('select key from rowgate.message_records where body is not null')).toEqual(['other']);
});

const ASCII_BODIES = {
  plain: 'to a-1/b',
  json: 'to \\u0041-1\\/b',
  xml: 'to &#65;-1/b',
  'xml in xml': 'to &amp;#65;-1/b',
  cdata: 'to A<![CDATA[-]]>1/b',
  url: 'to%20A%2D1%2Fb',
  lines: 'to\r\n\tA-1/b',
  'escaped line': 'to\\nA-1/b',
  'no-break space': 'to\u00a0A-1/b',
};

test.each(['A-1', 'a-1/B', 'to A-1'])('%s is found in a body whose only oddity is one escape', async (search) => {
  const bodies = Object.entries({ ...ASCII_BODIES, other: 'to A-2/b, not to A -1' });
  const { admin } = await withBodies(Object.fromEntries(bodies.map(([key, body]) => [key, [body]])));

  const { deadLetters } = await admin('listDead', { search });
  const { messages } = await admin('findMessages', { value: search });
  for (const found of [deadLetters, messages]) {
    expect(found.map(({ id }) => id).sort()).toEqual(Object.keys(ASCII_BODIES).sort());
  }
});

test('no sign in a search is read as part of a pattern', async () => {
  const signs = [...'!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~'];
  const bodies = [...signs, 'x'].map((sign, index) => [`k${index}`, [`a${sign}b  c`]]);
  const { admin } = await withBodies(Object.fromEntries(bodies));

  for (const [index, sign] of signs.entries()) {
    for (const search of [`a${sign}b`, `a${sign}b c`]) {
      expect((await admin('listDead', { search })).deadLetters, search).toMatchObject([{ id: `k${index}` }]);
    }
  }
});

test('a dead letter is found by an escaped id or reason, though its body is plain', async () => {
  const { admin, sql } = await withBodies({ 'Z%C3%BCrich': ['{}'], named: ['{}'], other: ['{}'] });
  await sql(`update rowgate.message_records set reason = 'No shop in ZÜRICH' where key = 'named'`);
  expect(await admin('listDead', { search: 'zürich' })).toMatchObject({ total: 2 });
});

test('a search for a message counts the bodies that it cannot unpack', async () => {
  const { admin } = await withBodies({ cut: [gzipSync('Kim').subarray(0, 12)] });
  expect(await admin('findMessages', { value: 'kim' })).toMatchObject({ total: 0, unreadable: 1 });
});

test('the bytes of a letter outside ASCII do not match digits', async () => {
  const { admin } = await withBodies({ umlaut: ['ö'] });
  expect(await admin('listDead', { search: '303' })).toMatchObject({ total: 0 });
});

test('a rejected row is found and purged in other capitals, though Postgres escapes it', async () => {
  const { admin, run, rows } = await setUp(SCHEMA, { type });
  await run(`n,email\n0,"${VALUE.replaceAll('"', '""')}"\n0,al\n`);
  const search = VALUE.toUpperCase();

  expect(await admin('listRejected', { search })).toMatchObject({ total: 1 });
  await admin('purge', { search });
  expect(await rows("select data ->> 'email' from rowgate.rejected_rows")).toEqual(['al']);
});

const EVERYTHING = `select query_to_xml(format('table rowgate.%I', tablename), true, false, '')::text
  from pg_tables where schemaname = 'rowgate'`;

test('an id that holds the erased value is left nowhere, and its message is still not applied again', async () => {
  const { admin, send, sql, rows } = await setUp(SCHEMA, { type: { ...type, id: "'mail-' & email" } });
  const [applied, dead, other] = [
    { n: 1, email: 'Jo@x.example' },
    { n: 0, email: 'jo@x.example' },
    { n: 1, email: 'al@x.example' },
  ];
  await send([applied, dead]);
  await admin('discardDead', { ids: ['mail-jo@x.example'] });
  await admin('disable', { type: 't', reason: 'Asked by JO@X.EXAMPLE' });

  expect(await admin('purge', { search: 'jo@x.example' })).toMatchObject({ messages: 2, underWay: 0, outOfReach: 0 });
  await admin('enable', { type: 't' });
  await sql('alter table hits drop constraint hits_n_check');

  expect(await send([applied, dead, other])).toEqual(['duplicate', 'duplicate', 'succeeded']);
  expect(await rows('select email from hits order by email collate "C"')).toEqual(['Jo@x.example', 'al@x.example']);
  expect((await rows(EVERYTHING)).join()).not.toMatch(/jo@x/i);
});

test('a copy that waits for the purge of its id is not applied', async () => {
  const { send, connect, rows } = await setUp(SCHEMA, { type: { ...type, id: 'email' } });
  await send([{ n: 1, email: 'jo' }]);

  const purging = await connect();
  await purging.query('begin; update rowgate.message_records set key = rowgate.erased_key(key)');
  const sending = send([{ n: 1, email: 'jo' }]);
  const waiting = `select pid from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await until('the claim waits', async () => (await rows(waiting)).length === 1);
  await purging.query('commit');

  expect(await sending).toEqual(['duplicate']);
});

test('a value that only the journal holds is purged, but the words of the journal choose nothing', async () => {
  const steps = [
    { name: 'look', sql: "select 'kim@x.example' as found" },
    { name: 'note', insert: 'hits', set: { email: '$look.found' } },
    ...type.steps,
  ];
  const { admin, send, rows } = await setUp(SCHEMA, { type: { ...type, commit: 'step', steps } });
  await send([{ n: 0 }]);

  expect(await admin('purge', { search: 'matched' })).toMatchObject({ messages: 0 });
  expect(await admin('purge', { search: 'Kim@x' })).toMatchObject({ messages: 1 });
  expect(await rows('select key from rowgate.journal')).toEqual([]);
});

test('purge counts the places that it cannot erase', async () => {
  const { admin, run, sql } = await setUp(SCHEMA, { type });
  await run('n\n1\n', { id: 'for-kim' });
  await sql(`insert into rowgate.message_records (type, key, status, attempts, body)
    values ('t', 'cut', 'dead', 1, '\\x${gzipSync('Kim').toString('hex', 0, 12)}')`);
  await sql(`insert into rowgate.workflow_variables values ('w', 'last', '"Kim"', 1)`);

  expect(await admin('purge', { search: 'kim' })).toMatchObject({ outOfReach: 3 });
});

test('a compressed dead letter is shown unpacked, and can be edited', async () => {
  const body = '{"n":0,"email":"jo"}';
  const { admin, work, rows } = await withBodies({ packed: [brotliCompressSync(body), { contentEncoding: 'br' }] });
  const letter = { type: 't', key: 'packed' };
  expect(await admin('showMessage', letter)).toMatchObject({ body });

  await admin('editDead', { ...letter, version: 1, body: body.replace('0', '1') });
  await work();
  expect(await rows('select * from hits')).toEqual(['jo|1']);
});

test("a broker's id that was erased is still known once the type has an id formula", async () => {
  const { admin, send, define } = await setUp(SCHEMA, { type });
  await send([{ n: 1 }]);
  await admin('purge', { search: 'm0' });

  const later = await define({ type: { ...type, id: 'n' } });
  expect(await later.send([{ n: 1 }])).toEqual(['duplicate']);
});
