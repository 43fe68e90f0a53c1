import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../support/folder.js';
import { freePort, LOOPBACK } from '../support/ports.js';
import { type Environment, runCli } from '../support/rowgate.js';

const HEAVY = ['@electric-sql/pglite', 'amqplib', 'bullmq', 'fastify', 'ioredis', 'pg'];

const FILES = {
  'config/types/t.yaml': '{ type: t, steps: [{ name: s, sql: select }] }',
  'body.json': '{}',
  'register.mjs': `import { appendFileSync } from 'node:fs';
    import { createRequire, register } from 'node:module';
    register('./hooks.mjs', import.meta.url);
    process.on('exit', () => appendFileSync('loaded', Object.keys(createRequire(import.meta.url).cache).join('\\n')));`,
  'hooks.mjs': `import { appendFileSync } from 'node:fs';
    export function load(url, context, next) { appendFileSync('loaded', url + '\\n'); return next(url, context); }`,
};

/** The packages that a command imports. */
async function packagesOf(args: string[], env: Environment = {}): Promise<string[]> {
  const cwd = temporaryFolder(onTestFinished, FILES);
  await runCli(args, { cwd, env, nodeArgs: ['--import', pathToFileURL(join(cwd, 'register.mjs')).href] });

  const names = readFileSync(join(cwd, 'loaded'), 'utf8').matchAll(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/g);
  return [...new Set([...names].map(([, name]) => name as string))].sort();
}

const heavyOf = async (args: string[], env?: Environment) =>
  (await packagesOf(args, env)).filter((name) => HEAVY.includes(name));

test('--help loads the parser of the command line and no other package', async () => {
  expect(await packagesOf(['--help'])).toEqual(['commander']);
});

test.each([['validate'], ['eval', '1'], ['types', '--no-tables'], ['init', '--config', 'new']])(
  '%s loads no database and no broker',
  async (...args) => {
    expect(await heavyOf(args)).toEqual([]);
  },
);

// Nothing listens at these addresses: each command loads its client, and then fails to connect.
test('a command loads only the database or the broker that it uses', async () => {
  const address = `${LOOPBACK}:${await freePort()}`;
  const DATABASE_URL = `postgres://${address}/none`;
  const publish = ['publish', 't', 'body.json'];

  expect(await heavyOf(publish, { DATABASE_URL, BROKER_URL: `amqp://${address}` })).toEqual(['amqplib']);
  const onRedis = await heavyOf(publish, { DATABASE_URL, BROKER_URL: `redis://${address}` });
  expect(onRedis.filter((name) => name !== 'bullmq')).toEqual(['ioredis']);
  expect(await heavyOf(['trace', 't', 'body.json'], { DATABASE_URL, BROKER_URL: `amqp://${address}` })).toEqual(['pg']);
});
