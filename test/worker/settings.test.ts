import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connectionsFor, readSettings } from '../../src/worker/settings.js';

test('by default a worker listens on loopback only, and an empty variable is unset', () => {
  expect(readSettings({ HOST: '', PORT: '', DATABASE_URL: '' })).toMatchObject({
    host: '127.0.0.1',
    port: 8080,
    schema: 'rowgate',
    batchSize: 1000,
    databaseUrl: undefined,
  });
});

test('a secret is read from its file, without the line end', async () => {
  const dir = await mkdtemp(join(tmpdir(), 'rowgate-secret-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  await writeFile(join(dir, 'url'), 'postgres://app:secret@db/shop\r\n');

  expect(readSettings({ DATABASE_URL_FILE: join(dir, 'url') }).databaseUrl).toBe('postgres://app:secret@db/shop');
});

test('a URL for a Unix socket needs no host', () => {
  const url = 'postgres://app@/shop?host=/run/postgresql';
  expect(readSettings({ DATABASE_URL: url }).databaseUrl).toBe(url);
});

test.each([
  [{ PORT: '80a' }, 'PORT must be a whole number'],
  [{ ROWGATE_BATCH_SIZE: '0' }, 'ROWGATE_BATCH_SIZE must be a whole number from 1'],
  [{ LOG_LEVEL: 'loud' }, 'LOG_LEVEL must be one of'],
  [{ BROKER_URL: 'kafka://app:hunter2@broker' }, 'BROKER_URL must start with'],
  [{ DATABASE_URL: 'postgres://app:hunter2#x@db/shop' }, 'DATABASE_URL is not a valid URL'],
  [{ BROKER_URL_FILE: 'amqp://app:hunter2@broker' }, 'BROKER_URL_FILE names cannot be read'],
  [{ BROKER_URL: 'amqp://broker', BROKER_URL_FILE: 'url' }, 'Both BROKER_URL and BROKER_URL_FILE'],
])('%j is refused by name, and no password is quoted', (env, complaint) => {
  expect(() => readSettings(env)).toThrow(complaint);
  expect(() => readSettings(env)).not.toThrow('hunter2');
});

test("a worker has the connections that its types' concurrency asks for", () => {
  const types = [{ concurrency: undefined }, { concurrency: 30 }];
  expect([connectionsFor(readSettings({}), types), connectionsFor({ connections: 5 }, types)]).toEqual([12 + 29, 5]);
});
