import { expect, test } from 'vitest';
import { readFile } from '../../src/source/read-file.js';
import { bodyRows, expectUnreadable, field, fileRows, LIMITS, read, results, sourceOf } from './sources.js';

const json = sourceOf([field('k')]);
const csv = sourceOf([field('k')], { format: 'csv' });

test.each([
  ['text/csv; header=present', 'k\na'],
  ['application/x-ndjson', '{"k":"a"}\n'],
  ['application/atom+xml', '<r><k>a</k></r>'],
  ['application/octet-stream', '{"k":"a"}'],
])('the content type %s picks the format', (contentType, body) => {
  expect(results(bodyRows(json, body, contentType))).toEqual([{ k: 'a' }]);
});

test('a file extension picks the format', async () => {
  expect(results(await fileRows(json, 'k\na', { name: 'A.CSV' }))).toEqual([{ k: 'a' }]);
});

test('text that is not UTF-8 is refused with its line, until its encoding is named', async () => {
  const bytes = Buffer.from('k\na\n\xe9\x80\n', 'latin1');
  const rows = [{ k: 'a' }, { k: 'é€' }];

  await expectUnreadable(csv, bytes, /Line 3 is not valid UTF-8.*source\.encoding/);
  expect(await read({ ...csv, encoding: 'windows-1252' }, bytes)).toEqual(rows);
  expect(results(bodyRows(json, bytes, 'text/csv; charset="windows-1252"'))).toEqual(rows);
  expect(await read({ ...csv, encoding: 'utf-16le' }, Buffer.from('\uFEFFk\na\né€', 'utf16le'))).toEqual(rows);
});

test('text that ends inside a character, or has an unknown charset, is refused', async () => {
  await expectUnreadable(csv, Buffer.from('k\né').subarray(0, -1), /Line 2 is not valid UTF-8/);
  expect(() => bodyRows(csv, 'k', 'text/csv; charset=nope')).toThrow('"nope" is not known');
});

test('a body may reach its limits but not pass them, and a file has none on bytes or rows', async () => {
  const limits = { ...LIMITS, bodyBytes: 12, rows: 2 };

  expect(bodyRows({ ...json, limits }, '[{},{}]     ')).toHaveLength(2);
  expect(() => bodyRows({ ...json, limits }, '[{},{}]      ')).toThrow('12 bytes (limits.bodyBytes)');
  expect(() => bodyRows({ ...json, limits }, '[{},{},{}]')).toThrow('limits.rows');
  expect(() => bodyRows({ ...csv, limits }, 'k\na\nb\nc')).toThrow('limits.rows');
  expect(await fileRows({ ...csv, limits }, `k\n${'aaaaaaaaa\n'.repeat(30_000)}`)).toHaveLength(30_000);
});

test('nesting is limited, and brackets in text do not count', async () => {
  const source = { ...json, limits: { ...LIMITS, depth: 2 } };

  expect(await read(source, '[{"k":"\\"[[["}]')).toEqual([{ k: '"[[[' }]);
  await expectUnreadable(source, '[{"k":[]}]', /2 levels \(limits\.depth\)/);
  await expectUnreadable(json, '['.repeat(1_000_000), /limits\.depth/);
  await expectUnreadable({ ...json, format: 'xml' }, '<a>'.repeat(1_000_000), /limits\.depth/);
});

test('a row that never ends does not draw the file into memory', async () => {
  const source = { ...csv, limits: { ...LIMITS, bodyBytes: 200_000 } };

  await expect(fileRows(source, `k\na\n"${'b\n'.repeat(300_000)}`)).rejects.toThrow(/line 2 .*limits\.bodyBytes/);
});

test('progress runs up to the size of the file', async () => {
  const seen: number[][] = [];
  await fileRows(csv, `k\n${'a'.repeat(199_998)}`, { onProgress: (...progress) => seen.push(progress) });

  expect(seen[0]?.[0]).toBeLessThan(200_000);
  expect(seen.at(-1)).toEqual([200_000, 200_000]);
});

test('a missing file is unreadable', async () => {
  const rows = readFile(csv, 'no-such-file.csv')[Symbol.asyncIterator]();

  await expect(rows.next()).rejects.toMatchObject({
    name: 'UnreadableSource',
    message: expect.stringContaining('ENOENT'),
  });
});
