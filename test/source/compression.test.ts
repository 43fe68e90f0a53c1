import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decodeBody } from '../../src/source/decode-body.js';
import { bodyRows, expectUnreadable, field, fileRows, LIMITS, read, results, sourceOf } from './sources.js';

const source = sourceOf([field('k')]);
const BODY = '{"k":"é"}';

test.each([
  ['gzip', gzipSync(BODY)],
  ['gzip:UTF-8', gzipSync(BODY)],
  ['Deflate', deflateSync(BODY)],
  ['br', brotliCompressSync(BODY)],
  ['utf-8', Buffer.from(BODY)],
  ['binary', Buffer.from(BODY)],
])('a body with the content encoding %s is read', (encoding, body) => {
  expect(results(decodeBody(source, body, undefined, encoding).rows)).toEqual([{ k: 'é' }]);
});

test('gzip needs no label, may have several members, and leaves the format to the rest of the name', async () => {
  const members = Buffer.concat([gzipSync(`k\n${'a\n'.repeat(50_000)}`), gzipSync('b\n')]);
  const rows = results(await fileRows(source, members, { name: 'a.CSV.gz' }));

  expect([rows.length, rows.at(-1)]).toEqual([50_001, { k: 'b' }]);
  expect(await read(source, gzipSync(BODY))).toEqual([{ k: 'é' }]);
});

test('the limit counts the unpacked bytes', async () => {
  const small = { ...source, limits: { ...LIMITS, bodyBytes: 5000 } };

  expect(bodyRows(small, gzipSync('{"k":1}'.padEnd(5000)))).toHaveLength(1);
  expect(() => bodyRows(small, gzipSync('{"k":1}'.padEnd(5001)))).toThrow(/unpacked body .* 5000 bytes/);
  await expectUnreadable(small, gzipSync(`{"k":"${'a'.repeat(1_000_000)}"}`), /limits\.bodyBytes/);
});

test('compressed data that is cut short or mislabelled is unreadable', async () => {
  await expectUnreadable(source, gzipSync(BODY).subarray(0, -4), /cannot be unpacked.*cut short/);
  expect(() => decodeBody(source, Buffer.from(BODY), undefined, 'deflate')).toThrow('not in deflate format');
});
