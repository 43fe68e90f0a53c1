import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import type { RunningWorker } from '../support/rowgate.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

const ATTEMPTS = 'select distinct status, attempts from rowgate.messages';

async function problemsOf(worker: RunningWorker): Promise<string> {
  const response = await fetch(`${worker.url}/readyz`);
  return `${response.status} ${await response.text()}`;
}

async function linkTo(url: string | undefined) {
  const link = await startProxy(url as string);
  onTestFinished(() => link.close());
  return link;
}

test('while Postgres is down a worker is alive but unready, and then goes on with no attempt spent', async () => {
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')] });
  const link = await linkTo(site.database.url);
  const worker = await site.startWorker({ env: { DATABASE_URL: link.url } });

  link.cut();
  await site.publish('t', messages(['a', 'b']));
  await eventually(() => problemsOf(worker)).toMatch(/^503 .*Postgres cannot be reached/);
  await eventually(() => worker.output).toContain('Type t is on hold');
  expect((await fetch(`${worker.url}/healthz`)).status).toBe(200);

  link.restore();
  await untilRows(site, TRAIL, ['a', 'b']);
  await untilRows(site, ATTEMPTS, ['succeeded 1']);
  await worker.untilReady();
});

test('a worker that starts before its servers waits for them', async () => {
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')] });
  const [postgres, broker] = [await linkTo(site.database.url), await linkTo(site.env.BROKER_URL)];
  postgres.cut();
  broker.cut();

  const worker = await site.startWorker({ ready: false, env: { DATABASE_URL: postgres.url, BROKER_URL: broker.url } });
  await eventually(() => problemsOf(worker)).toMatch(/^503 .*The database/);
  postgres.restore();
  await eventually(() => worker.output).toMatch(/Queue \S+ is on hold/);
  expect(await worker.isReady()).toBe(false);
  broker.restore();

  await site.publish('t', messages(['a']));
  await untilRows(site, TRAIL, ['a']);
});

test('a worker that is stopped while Postgres is down gives its messages back', async () => {
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')] });
  const link = await linkTo(site.database.url);
  const worker = await site.startWorker({ env: { DATABASE_URL: link.url } });

  link.cut();
  await site.publish('t', messages(['a', 'b']));
  await eventually(() => worker.output).toContain('Type t is on hold');

  expect(await worker.stop()).toBe(0);
  await eventually(() => site.waiting('t')).toBe(2);
});

test('a worker that stays cut off from Postgres leaves its ordered queue to one that is not', async () => {
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t', { key: "'all'" })] });
  const link = await linkTo(site.database.url);
  await site.startWorker({ env: { DATABASE_URL: link.url } });

  link.cut();
  await site.publish('t', messages(['a', 'b']));
  await site.startWorker();
  await untilRows(site, TRAIL, ['a', 'b']);
});

test('a database that is read-only or full, or a table that changes, costs no attempt', async () => {
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')] });
  const worker = await site.startWorker();
  const name = new URL(site.database.url).pathname.slice(1);
  const endSessions = "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'rowgate'";

  const faults = [
    {
      begin: `alter database ${name} set default_transaction_read_only = on`,
      says: /read-only/,
      end: `set transaction read write; alter database ${name} reset all`,
    },
    {
      begin: `create function no_room() returns trigger language plpgsql as
                $$ begin copy (select 1) to '/dev/full'; end $$;
              create trigger no_room before insert on rowgate.message_records execute function no_room()`,
      says: /No space left/,
      end: 'drop function no_room cascade',
    },
    { begin: 'alter table trail rename what to other', says: /what/, end: 'alter table trail rename other to what' },
  ];

  for (const [index, { begin, says, end }] of faults.entries()) {
    await site.sql(begin);
    if (index === 0) await site.sql(`${endSessions} and datname = current_database()`);
    await site.publish('t', messages([`m${index}`]));
    await eventually(() => problemsOf(worker)).toMatch(says);

    await site.sql(end);
    await untilRows(site, 'select count(*) from trail', [`${index + 1}`]);
    await worker.untilReady();
  }

  await site.sql('alter table trail alter what type varchar(20), add more int');
  await site.publish('t', messages(['last']));
  await untilRows(site, TRAIL, ['m0', 'm1', 'm2', 'last']);
  await untilRows(site, ATTEMPTS, ['succeeded 1']);
});

test('a type whose table has gone is held, lets the rest of its queue pass, and resumes in order', async () => {
  const needsParent = trailType('x', { queue: 'shared', accept: "$message.name = 'x'", ifOrphan: 'failed' });
  const types = [needsParent, trailType('y', { queue: 'shared', accept: "$message.name = 'y'" })];
  const site = await trailSite({ broker: 'rabbitmq', types, env: { ROWGATE_BATCH_SIZE: '1' } });
  const worker = await site.startWorker();

  await site.sql("insert into parent values ('a'), ('b'), ('c'); alter table parent rename to away");
  await site.publish('shared', [...messages(['a', 'b', 'c'], 'x'), ...messages(['z'], 'y')]);
  await untilRows(site, TRAIL, ['z']);
  expect(await problemsOf(worker)).toMatch(/^503 .*Type x.*parent/);
  await eventually(async () => (await site.cli(['status'])).stdout).toMatch(/held up:\nType x.*parent/);

  await site.sql('alter table away rename to parent');
  await untilRows(site, TRAIL, ['z', 'a', 'b', 'c']);
  await untilRows(site, ATTEMPTS, ['succeeded 1']);
  await worker.untilReady();
});

test('a type that is stuck on a lock does not hold up another', async () => {
  const site = await trailSite({
    broker: 'rabbitmq',
    types: [trailType('stuck', { steps: [{ name: 'wait', sql: 'select pg_advisory_xact_lock(7)' }] }), trailType('t')],
  });
  await site.startWorker();
  // Only now, because the pool closes a session that idles through a slow start, and the lock goes with it.
  await site.sql('select pg_advisory_lock(7)');

  await site.publish('stuck', messages(['a']));
  await untilRows(site, 'select count(*) > 0 from pg_locks where objid = 7 and not granted', ['t']);
  await site.publish('t', messages(['b']));
  await untilRows(site, 'select type, status from rowgate.messages', ['t succeeded']);
});
