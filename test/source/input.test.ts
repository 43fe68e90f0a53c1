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

test.each([
  ['a UTF-16LE mark', Buffer.from('\uFEFF{"k":"é"}', 'utf16le')],
  ['a UTF-16BE mark', Buffer.from('\uFEFF{"k":"é"}', 'utf16le').swap16()],
  ['a UTF-8 mark', Buffer.from('\uFEFF{"k":"é"}')],
])('%s names the encoding, over any label', async (_, bytes) => {
  expect(await read({ ...json, encoding: 'windows-1252' }, bytes)).toEqual([{ k: 'é' }]);
  expect(results(bodyRows(json, bytes, 'application/json; charset=UTF-16'))).toEqual([{ k: 'é' }]);
});

test('an XML declaration names the encoding unless a label does, and HTML in a value never does', async () => {
  const xml = { ...json, format: 'xml' } as const;
  const declared = '<?xml version="1.0" encoding="ISO-8859-1"?><a><k>é</k></a>';
  const html = '<meta charset=latin1>é';

  expect(await read(xml, Buffer.from(declared, 'latin1'))).toEqual([{ k: 'é' }]);
  expect(await read({ ...xml, encoding: 'utf-8' }, declared)).toEqual([{ k: 'é' }]);
  expect(await read(json, `{"k":"${html}"}`)).toEqual([{ k: html }]);
  expect(await read(xml, `<a><k><![CDATA[ > ${html}]]></k></a>`)).toEqual([{ k: ` > ${html}` }]);
});

test.each([
  ['Excel spreadsheet \\(.xlsx\\). Save the sheet as CSV', 'PK\x03\x04\x14\0[Content_Types].xml\xb5'],
  ['Excel spreadsheet \\(.xls\\)', '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0'],
  ['a ZIP archive', 'PK\x03\x04\x14\0a.csv\xb5'],
  ['compressed with zstd', '\x28\xb5\x2f\xfd\x04'],
  ['a PDF document', '%PDF-1.7\n\xe2\xe3'],
  ['binary data', '\n\x03abc\x10\x01'],
  ['binary data', '\x08\x96\x01\x12\x03abc'],
])('input that is no text is called what it is: %s', async (what, bytes) => {
  for (const source of [json, csv, { ...csv, encoding: 'windows-1252' }]) {
    await expectUnreadable(source, Buffer.from(bytes, 'latin1'), new RegExp(`^The (body|file) is .*${what}`));
  }
});

test('a date with points has the day first, unless another in the source has the month first', async () => {
  const dates = sourceOf([field('k', 'date')], { format: 'csv' });
  const far = `k\n04.03.2026\n${' \n'.repeat(70_000)}`;

  expect(await read(dates, `${far}31.12.2026`)).toEqual([{ k: '2026-03-04' }, { k: '2026-12-31' }]);
  expect(await read(dates, `${far}12.31.2026\n05.05.2026`)).toEqual([
    expect.stringMatching(/"04.03.2026" may have the month first.*format/),
    expect.stringMatching(/"12.31.2026".*format/),
    { k: '2026-05-05' },
  ]);
});
