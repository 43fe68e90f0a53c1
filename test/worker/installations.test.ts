import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { startLocalServer } from '../support/launch/local-server.js';
import { behindPgBouncer, PGBOUNCER } from '../support/pgbouncer.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

/** Lets the role `worker` in only over TLS and with its password. */
async function strictPostgres() {
  const { key, certificate } = await makeCertificate();
  const rules = join(dirname(key), 'pg_hba.conf');
  await writeFile(rules, 'host all postgres all trust\nhostssl all worker all scram-sha-256\n');

  const args = ['--ssl=on', `--ssl_key_file=${key}`, `--ssl_cert_file=${certificate}`, `--hba_file=${rules}`];
  const server = await startLocalServer('postgres', { durable: false, args });
  onTestFinished(() => server.remove());
  return { server, certificate };
}

test('a role with only its schema and the target tables works over TLS, through a restart, and no password is logged', async () => {
  const { server, certificate } = await strictPostgres();
  const types = [trailType('t', { ifOrphan: 'failed' })];
  const site = await trailSite({ broker: 'rabbitmq', types, servers: { postgres: server.url } });
  await site.sql(`
    create role worker login password 'old-secret';
    create schema rowgate authorization worker;
    revoke all on database ${new URL(site.database.url).pathname.slice(1)} from public;
    grant connect on database ${new URL(site.database.url).pathname.slice(1)} to worker;
    grant select on parent to worker; grant insert on trail to worker; grant usage on trail_n_seq to worker;
    insert into parent values ('a'), ('b'), ('c')`);

  const url = `${site.database.url.replace('postgres@', 'worker:new%40secret@')}?sslmode=verify-full`;
  const untrusting = await site.cli(['migrate'], { env: { DATABASE_URL: url } });
  expect(untrusting.stderr).toContain('self-signed certificate');

  const env = { DATABASE_URL: `${url}&sslrootcert=${certificate}`, LOG_LEVEL: 'trace' };
  const worker = await site.startWorker({ env, ready: false });
  await eventually(() => worker.output).toContain('password authentication failed');
  await site.sql("alter role worker password 'new@secret'");
  await site.publish('t', messages(['a']));
  await untilRows(site, TRAIL, ['a']);

  await server.stop();
  await site.publish('t', messages(['b']));
  await eventually(() => worker.isReady()).toBe(false);
  await server.start();
  await untilRows(site, TRAIL, ['a', 'b']);

  await site.sql('revoke insert on trail from worker');
  await site.publish('t', messages(['c']));
  await eventually(() => worker.output).toMatch(/Type t is on hold.*trail|trail.*Type t is on hold/);
  await site.sql('grant insert on trail to worker');
  await untilRows(site, TRAIL, ['a', 'b', 'c']);

  await untilRows(site, 'select distinct status, attempts from rowgate.messages', ['succeeded 1']);
  expect(worker.output + untrusting.stderr).not.toContain('secret');
});

test.skipIf(!PGBOUNCER)('two workers share two server connections behind PgBouncer in transaction mode', async () => {
  const retry = { attempts: 1000, delays: ['50ms'] };
  const types = [trailType('t'), trailType('ordered', { key: "'all'", ifOrphan: 'retry', retry })];
  const site = await trailSite({ broker: 'rabbitmq', types });
  const env = { DATABASE_URL: await behindPgBouncer(site.database.url, 2), ROWGATE_BATCH_SIZE: '5' };
  // RabbitMQ may drop a connection when two workers declare a new queue at once.
  const workers = [await site.startWorker({ env }), await site.startWorker({ env })];

  await site.publish('ordered', messages(['a', 'b']));
  await site.publish('t', messages(Array.from({ length: 200 }, (_, n) => `m${n}`)));
  await untilRows(site, 'select count(*), count(distinct what) from trail', ['200 200']);
  await site.sql("insert into parent values ('a'), ('b')");
  await untilRows(site, "select what from trail where what < 'm' order by n", ['a', 'b']);

  expect(workers.map(({ output }) => output).join('')).not.toContain('on hold');
});

test('bodies past each limit are dead letters that name it, in a worker with a small heap', async () => {
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')] });
  const bodies = {
    deep: '['.repeat(4_000_000),
    large: `{"k":"${'x'.repeat(3 << 20)}"}`.padEnd(4_200_000),
    rows: `[${'{},'.repeat(1_300_000)}{}]`,
  };
  await site.write('config/rowgate.yaml', 'limits: { bodyBytes: 4MiB }');
  await site.publish(
    't',
    Object.entries(bodies).map(([id, text]) => ({ id, body: Buffer.from(text) })),
  );
  await site.publish('t', messages(['a']));

  const worker = await site.startWorker({ nodeArgs: ['--max-old-space-size=96'] });
  await untilRows(site, TRAIL, ['a']);

  const named = "select message_id, substring(reason from 'limits\\.\\w+') from rowgate.dead_letters order by 1";
  await untilRows(site, named, ['deep limits.depth', 'large limits.bodyBytes', 'rows limits.rows']);
  expect(worker.exit).toBeUndefined();
});
