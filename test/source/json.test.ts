import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringifyJson } from '../../src/values/json/json.js';
import { bodyRows, expectUnreadable, field, fileRows, read, results, sourceOf } from './sources.js';

const id = field('id', 'integer');
const plain = sourceOf([id]);
const nested = sourceOf([id, field('batch', 'text', { from: '/meta.batch' })], { root: 'payload', rows: 'lines' });

test('an object is one row and a list is a row for each element', async () => {
  expect(await read(plain, '\uFEFF{"id":1}')).toEqual([{ id: 1 }]);
  expect(await read(plain, '[{"id":1},[2],{"id":3}]')).toEqual([
    { id: 1 },
    expect.stringContaining('a list'),
    { id: 3 },
  ]);
  expect(await read(plain, '[]')).toEqual([]);
});

test('nested rows read from the top of the body, even from what follows them', async () => {
  const lines = Array.from({ length: 1000 }, (_, index) => ({ id: index }));
  const rows = await read(
    nested,
    JSON.stringify({ tags: [1], Payload: { lines }, padding: ' '.repeat(70_000), meta: { batch: 'b' } }),
  );

  expect(rows).toEqual(lines.map((line) => ({ ...line, batch: 'b' })));
});

test('each envelope in a list is unwrapped, and a row cannot pose as the top', async () => {
  const body = [
    { meta: { batch: 'a' }, payload: { lines: { id: 1 } } },
    { payload: { lines: [{ id: 2, '/meta.batch': 'forged' }] } },
  ];

  expect(await read(nested, JSON.stringify(body))).toEqual([{ id: 1, batch: 'a' }, { id: 2 }]);
});

test('a missing list of rows is not taken for no rows', async () => {
  await expectUnreadable({ ...nested, empty: 'ignore' }, '{"payload":{"items":[]}}', /"lines".*source\.rows/);
});

test.each(['', ' \n', 'null', '{"payload":null}'])('%j is unreadable unless empty bodies are ignored', async (body) => {
  await expectUnreadable(nested, body, /source\.empty/);
  expect(await read({ ...nested, empty: 'ignore' }, body)).toEqual([]);
});

test.each(['[{"id":1}', '[{"id":1},]', '{"id":1} {"id":2}', '{"id":01}', '"a'])('%s is unreadable', async (body) => {
  await expectUnreadable(plain, body, /not valid JSON/i);
});

test('numbers keep every digit', async () => {
  const body = '[{"id":9007199254740993}]';

  for (const [row] of [bodyRows(plain, body), await fileRows(plain, body)]) {
    expect(stringifyJson(row?.fields ?? null)).toBe('{"id":9007199254740993}');
  }
});

test('a file gives the line of each row and of a fault', async () => {
  const rows = await fileRows(plain, '[\n{\n"id":1},\n\n{"id":2}]');

  expect(rows.map((row) => row.line)).toEqual([2, 5]);
  await expect(fileRows(plain, '[\n{"id":1},\n{id}]')).rejects.toThrow('Line 3');
});

test('a streamed file holds the same values as a body', async () => {
  const values = fc.sample(fc.jsonValue({ stringUnit: 'binary', maxDepth: 4 }), { seed: 1, numRuns: 200 });
  const odd = ['\uFEFFa', 'a\n\uFEFFb', '\ud800x', JSON.parse('{"__proto__":{"a":1}}')];
  const text = JSON.stringify([...values, ...odd].map((value) => ({ value })));
  const source = sourceOf([field('value', 'json')]);

  expect(results(await fileRows(source, text))).toEqual(results(bodyRows(source, text)));
});

test('a bad line of JSON Lines is a rejected row, and the others go on', async () => {
  const source = sourceOf([id], { format: 'jsonl' });
  const text = '{"id":1}\r\n\r\n{"id":\r\n{"id":3}';

  expect(await read(source, text)).toEqual([{ id: 1 }, expect.stringMatching(/^Line 3: Not valid JSON/), { id: 3 }]);
  expect(bodyRows(source, text).map((row) => row.line)).toEqual([1, 3, 4]);
});

test.each([1, 65_535, 65_536])('JSON Lines may end in a CR alone, first after %i characters', async (length) => {
  const source = sourceOf([id], { format: 'jsonl' });
  const lines = [' '.repeat(length), '{"id":1}', '', '{"id":', '{"id":3}', ''];
  const expected = [{ id: 1 }, expect.stringMatching(/^Line 4: /), { id: 3 }];

  expect(await read(source, lines.join('\r'))).toEqual(expected);
  expect(await read(source, lines.join('\r\n'))).toEqual(expected);
});

test.each([
  '[\n{"id":1},\n{"id":x}\n]',
  '[\n{"id":1,"id":2}\n{"id":2}\n]',
  '[\n\n{"id":"a\n}]',
  '[\n{"id":1},\n{"id":2}',
])('the fault in %j is given its line', (text) => expectUnreadable(plain, text, /line 3\b.*$/i));

test('an indented JSON list read as JSON Lines names the format that it needs', async () => {
  const rows = await read(sourceOf([id], { format: 'jsonl' }), '[\n  {"id":1},\n  {"id":2}\n]');

  expect(rows.slice(0, 2)).toEqual([
    expect.stringMatching(/^Line 1: .*the format is json,/),
    expect.stringMatching(/^Line 2: .*the format is json,/),
  ]);
});

test.each([
  ['{"id":1', 8, 'ends too early'],
  ['{"id":1,}', 9, 'comma stands before'],
  ["{'id':1}", 2, 'straight double quotes'],
  ['{id:1}', 2, 'has no double quotes'],
  ['{"id":NaN}', 7, 'true, false and null'],
  ['{"id":01}', 8, 'starts with a zero'],
  ['{"id":"C:\\x"}', 10, 'backslash'],
  ['{"id":"a\tb"}', 9, 'control character'],
  ['{"id":1 /* one */}', 9, 'no comments'],
  ['{"id":1 "b":2}', 9, 'comma or a colon is missing'],
  ['{"id":1}{"id":2}', 9, 'source.format: jsonl'],
])('the fault in %s is placed and explained', (text, column, cause) => {
  return expectUnreadable(plain, text, new RegExp(`column ${column}\\b.*${cause}`));
});

test('a fault far into a file is given its line and byte', async () => {
  const text = `[${' '.repeat(70_000)}\n{"id":secret}]`;

  await expect(fileRows(plain, text)).rejects.toThrow(/^Line 2 is not valid JSON, at or after byte 70007 [\w ']+$/);
});
