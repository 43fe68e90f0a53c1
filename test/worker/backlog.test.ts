import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parseType } from '../../src/definition/parse-type.js';
import { BATCH_BYTES } from '../../src/store/messages/stored.js';
import type { Delivery } from '../../src/transports/transport.js';
import { Backlog } from '../../src/worker/consuming/backlog.js';
import { Entry } from '../../src/worker/consuming/entry.js';

const type = parseType(
  '{ type: t, source: { fields: { k: text } }, steps: [{ name: add, insert: t, set: { k: k } }] }',
);

function backlogOf(sizes: Record<string, number>): Backlog {
  const backlog = new Backlog();
  for (const [id, size] of Object.entries(sizes)) {
    backlog.add(new Entry(type, { id, body: Buffer.from('{"k":"v"}'.padEnd(size)), headers: {} } as Delivery));
  }
  return backlog;
}

const idsOf = (entries: Entry[]) => entries.map((entry) => entry.delivery?.id);

test('what a batch left over goes first in the next', () => {
  const backlog = backlogOf({ a: 0, b: 0, c: 0, d: 0 });
  backlog.putFirst(backlog.take(3).slice(1));

  expect(idsOf(backlog.take(10))).toEqual(['b', 'c', 'd']);
  expect(backlog.isEmpty).toBe(true);
});

test('large bodies make smaller batches, in their order, and a body of any size gets one', () => {
  const tenth = Math.floor(BATCH_BYTES / 10);
  const backlog = backlogOf({ a: 4 * tenth, b: 4 * tenth, c: 4 * tenth, d: 12 * tenth, e: 0 });

  expect([1, 2, 3, 4].map(() => idsOf(backlog.take(10)))).toEqual([['a', 'b'], ['c'], ['d'], ['e']]);
});

test('a compressed body counts by its unpacked size', () => {
  const backlog = new Backlog();
  const body = gzipSync('{"k":"v"}'.padEnd(BATCH_BYTES));
  for (const id of ['a', 'b']) backlog.add(new Entry(type, { id, body, headers: {} } as Delivery));

  expect(idsOf(backlog.take(10))).toEqual(['a']);
});

test('a message counts once, though it came again after a broken link or a lapsed lock', () => {
  const backlog = new Backlog();
  for (const delivery of [{ isLost: true }, {}, { ticket: 'a' }, { ticket: 'a' }]) {
    backlog.add(new Entry(type, { ...delivery, body: Buffer.from('{}'), headers: {} } as Delivery));
  }

  expect(backlog.deliveries).toBe(2);
});

/** Whether the body had been decoded when its job was made. It is overwritten then, and read again. */
function isDecodedAtOnce({ changes = {}, size = 0 } = {}): boolean {
  const body = Buffer.from('{"k":"v"}'.padEnd(size));
  const entry = new Entry({ ...type, ...changes }, { id: 'a', body, headers: {} } as Delivery);
  void entry.job;
  body.write('{"k":"w"}');
  return entry.job.decoded.rows[0]?.fields.k === 'v';
}

test('a body is left for its transaction to decode, unless that could keep the transaction idle for long', () => {
  const decoder = { name: 'own', decode: (bytes: Buffer) => JSON.parse(bytes.toString()) };

  expect(isDecodedAtOnce()).toBe(false);
  expect(isDecodedAtOnce({ size: BATCH_BYTES + 1 })).toBe(true);
  expect(isDecodedAtOnce({ changes: { source: { ...type.source, decoder } } })).toBe(true);
});
