import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/postgres/database.js';
import { classify } from '../../src/postgres/error-class.js';

test('a server that takes the connection and never answers counts as unavailable', async () => {
  const mute = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
  await once(mute, 'listening');
  const db = openDatabase(`postgres://postgres@127.0.0.1:${(mute.address() as AddressInfo).port}/any`, {
    schema: 'rowgate',
  });
  onTestFinished(() => db.close().then(() => void mute.close()));

  expect(await db.query('select').catch(classify)).toBe('unavailable');
});
