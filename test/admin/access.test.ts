import { fastify } from 'fastify';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { serveAdmin } from '../../src/admin/http/serve-admin.js';
import type { Installation } from '../../src/admin/installation.js';
import { readSettings } from '../../src/worker/settings.js';

const server = fastify();
serveAdmin(server, {
  ...readSettings({}),
  installation: {} as Installation,
  log: pino({ level: 'silent' }),
  bodyBytes: 1000,
  isLoopbackOnly: true,
});

test.each([
  [200, { host: 'localhost:8080' }, '127.0.0.1'],
  [200, { host: '[::1]:8080', origin: 'http://[::1]:8080' }, '::1'],
  [403, { host: 'localhost:8080' }, '192.0.2.1'],
  [403, { host: 'localhost.example.com:8080' }, '127.0.0.1'],
  [403, { host: 'localhost:8080', origin: 'http://example.com' }, '127.0.0.1'],
  [403, { host: 'localhost:8080', origin: 'http://localhost:3000' }, '127.0.0.1'],
  [403, { host: 'localhost:8080', origin: 'null' }, '127.0.0.1'],
])('as dev serves it, the API answers %i to %j from %s', async (status, headers, remoteAddress) => {
  expect((await server.inject({ url: '/api/caller', headers, remoteAddress })).statusCode).toBe(status);
});

test.each([
  [{ ROWGATE_TOKEN: 'too-short' }, /at least 16/],
  [{ ROWGATE_READ_TOKEN: 'long-enough-for-a-token' }, /needs a ROWGATE_TOKEN/],
  [{ ROWGATE_TOKEN: 'long-enough-for-a-token', ROWGATE_READ_TOKEN: 'long-enough-for-a-token' }, /must differ/],
])('the tokens %j are refused', (env, reason) => {
  expect(() => readSettings(env)).toThrow(reason);
});
