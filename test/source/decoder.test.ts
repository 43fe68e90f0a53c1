import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { parseType } from '../../src/definition/parse-type.js';
import { decodeBody } from '../../src/source/decode-body.js';
import { createSite } from '../support/site.js';
import { eventually } from '../worker/trail-site.js';

const EXTENSIONS = `export const decoders = {
  pairs(bytes) {
    if (bytes.length % 2) throw new Error('half a pair');
    const readings = [];
    for (let at = 0; at < bytes.length; at += 2) readings.push({ meter: bytes[at], level: bytes[at + 1] });
    return { version: 1, readings };
  },
};`;

const TYPE = `type: reading
accept: $message.body.version = 1
retry: { attempts: 1 }
source: { decode: pairs, rows: readings, fields: { meter: integer, level: integer } }
steps:
  - { name: save, insert: readings, set: { meter: meter, level: level }, on: { failure: { endJob: failed } } }`;

test('a decoder reads messages, files, traces and replays, and an operator sees and edits its result', async () => {
  const site = await createSite({
    broker: 'rabbitmq',
    schema: 'create table readings (meter int, level int constraint low check (level < 250))',
    types: [TYPE],
    files: { 'config/extensions.ts': EXTENSIONS, 'readings.csv': gzipSync(Buffer.from([1, 200, 2, 201])) },
    env: { ROWGATE_TOKEN: 'a-token-that-is-long-enough' },
  });
  onTestFinished(() => site.remove());
  const { url } = await site.startWorker();
  const api = async (path, body?, type = 'application/json') => {
    const headers = { authorization: `Bearer ${site.env.ROWGATE_TOKEN}`, 'content-type': type };
    return (await fetch(`${url}/api/${path}`, { method: body ? 'POST' : 'GET', headers, body })).json() as any;
  };

  expect((await site.cli(['run', 'reading', 'readings.csv'])).code).toBe(0);
  expect((await site.cli(['trace', 'reading', '-'], { input: Buffer.from([9, 222]) })).stdout).toContain('222');
  expect((await api('messages/reading', Buffer.from([3]))).error).toBe('The decoder pairs failed: half a pair');

  const ids = [];
  for (const meter of [3, 4]) ids.push((await api('messages/reading', Buffer.from([meter, 255]))).id);
  await eventually(() => site.rows('select 1 from rowgate.dead_letters')).toHaveLength(2);

  const shown = await api(`messages/reading?key=${ids[0]}`);
  expect(shown).toMatchObject({ body: '{"version":1,"readings":[{"meter":3,"level":255}]}', bodyForm: 'decoded' });

  const found = await api('purge', JSON.stringify({ search: '"meter":4', dryRun: true }));
  expect(found).toMatchObject({ messages: 1 });

  await site.sql('alter table readings drop constraint low');
  const edit = { type: 'reading', key: ids[0], version: shown.version, body: shown.body.replace('255', '7') };
  await api('dead-letters/edit', JSON.stringify(edit));
  await site.cli(['dead', 'replay', '--type', 'reading']);

  const levels = async () => (await site.rows('select level from readings order by meter')).flatMap(Object.values);
  await eventually(async () => (await levels()).map(Number)).toEqual([200, 201, 7, 255]);
});

const typeWith = (source, decode) =>
  parseType(`type: t\nsource: ${source}\nsteps: [{ name: s, insert: t, set: { a: 1 } }]`, {
    extensions: { decoders: { own: decode } },
  });

test("a decoder's error is left out where a field is sensitive, and its result has the limits of a body", () => {
  const quoting = typeWith('{ decode: own, fields: { pin: { type: text, sensitive: true } } }', (bytes) => {
    throw new Error(`Cannot read ${bytes}`);
  });
  expect(() => decodeBody(quoting.source, Buffer.from('4711'))).toThrow(/^The decoder own failed: \D*$/);

  const { source } = typeWith('{ decode: own }', () => [{ a: [[]] }, {}]);
  const limited = (limits) => () =>
    decodeBody({ ...source, limits: { ...source.limits, ...limits } }, Buffer.from('x'));
  expect(limited({ depth: 3 })).toThrow('limits.depth');
  expect(limited({ rows: 1 })).toThrow('limits.rows');
});

test('an unknown decoder, or one beside a format, is refused', () => {
  expect(() => typeWith('{ decode: owm }', () => null)).toThrow(/Unknown decoder "owm". Did you mean "own"/);
  expect(() => typeWith('{ decode: own, format: csv }', () => null)).toThrow('"format" does not go with "decode"');
});
