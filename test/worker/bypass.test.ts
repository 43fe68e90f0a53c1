import fc from 'fast-check';
import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BROKERS, type BrokerKind } from '../support/site.js';
import { eventually, trailSite, untilRows } from './trail-site.js';

const BATCH_SIZE = 4;
const SCHEMA = `
  create table account (k text primary key, hits int not null default 0);
  create table trail (n serial, id int);
  insert into account (k) select 'a' || n from generate_series(0, 199) n`;
const LOCKED = 'a0';

interface Transfer {
  id: number;
  from: string;
  to: string;
}

const touch = (field: string) => ({
  name: `${field}Account`,
  update: 'account',
  match: { k: field },
  set: { hits: '$target.hits + 1' },
});

/** Half of them need the locked account, which is many more than a worker holds. */
function transfers(count: number, seed: number): Transfer[] {
  const account = fc.noBias(fc.integer({ min: 1, max: 199 })).map((n) => `a${n}`);
  const pairs = fc.sample(fc.tuple(account, account), { numRuns: count, seed });
  return pairs.map(([from, to], id) => ({ id, from: id % 2 === 0 ? LOCKED : from, to }));
}

/** Those that need neither the locked account nor one that an earlier transfer still has to change. */
function freeAmong(all: readonly Transfer[]): number[] {
  const needed = new Set([LOCKED]);
  return all.flatMap(({ id, from, to }) => {
    if (!needed.has(from) && !needed.has(to)) return id;
    needed.add(from).add(to);
    return [];
  });
}

function byAccount(all: readonly Transfer[]): Record<string, number[]> {
  const ids: Record<string, number[]> = {};
  for (const { id, from, to } of all) for (const account of [from, to]) ids[account] = [...(ids[account] ?? []), id];
  return ids;
}

async function lockedSite(broker: BrokerKind, keys: object = {}) {
  const type = {
    type: 'transfer',
    source: { fields: { id: 'integer', from: 'text', to: 'text' } },
    steps: [touch('from'), touch('to'), { name: 'mark', insert: 'trail', set: { id: 'id' } }],
    ...keys,
  };
  const site = await trailSite({ broker, schema: SCHEMA, types: [type], env: { ROWGATE_BATCH_SIZE: `${BATCH_SIZE}` } });
  await site.startWorker();

  async function lock(account: string): Promise<() => Promise<unknown>> {
    const application = new pg.Client(site.database.url);
    await application.connect();
    onTestFinished(() => application.end());
    await application.query(`begin; select from account where k = '${account}' for update`);
    return () => application.query('commit');
  }

  const ran = async () => (await site.rows('select id from trail order by n')).flat().map(Number);
  return {
    site,
    lock,
    release: await lock(LOCKED),
    ran,
    untilRun: (ids: readonly number[]) => eventually(async () => (await ran()).sort((a, b) => a - b)).toEqual(ids),
    publish: (some: readonly Transfer[]) =>
      site.publish(
        'transfer',
        some.map((body) => ({ id: `id-${body.id}`, body })),
      ),
  };
}

function repeated(count: number, firstId: number, from: string): Transfer[] {
  return Array.from({ length: count }, (_, n) => ({ id: firstId + n, from, to: from }));
}

describe('behind more messages for a locked row than a worker holds', () => {
  test.each(BROKERS)(
    'exactly those that need none of their rows go on, and all keep their order, on %s',
    async (broker) => {
      const { publish, release, ran, untilRun } = await lockedSite(broker);
      const all = transfers(160, BROKERS.indexOf(broker));
      const backlog = all.slice(0, 100);

      await publish(backlog);
      await untilRun(freeAmong(backlog));
      await publish(all.slice(backlog.length));
      await untilRun(freeAmong(all));

      await release();
      await untilRun(all.map(({ id }) => id));
      expect(byAccount((await ran()).map((id) => all[id] as Transfer))).toEqual(byAccount(all));
    },
  );

  test('those for a second locked row run as soon as that one is free', async () => {
    const { publish, lock, untilRun } = await lockedSite('rabbitmq');
    const releaseSecond = await lock('a1');
    const second = repeated(30, 40, 'a1');

    await publish([...repeated(40, 0, LOCKED), ...second, ...repeated(1, 70, 'a2')]);
    await untilRun([70]);
    await releaseSecond();
    await untilRun([...second.map(({ id }) => id), 70]);
  });

  test('a type with a key runs its other keys, each in order', async () => {
    const { publish, release, ran, untilRun } = await lockedSite('bullmq', { key: 'from' });
    const blocked = Array.from({ length: 40 }, (_, id) => ({ id, from: `a${id + 100}`, to: LOCKED }));
    const free = [...repeated(10, 40, 'a1'), ...repeated(10, 50, 'a2')];

    await publish([...blocked, ...free]);
    await untilRun(free.map(({ id }) => id));
    expect(byAccount((await ran()).map((id) => free[id - 40] as Transfer))).toEqual(byAccount(free));

    await release();
    await untilRun([...blocked, ...free].map(({ id }) => id));
  });

  test('with a key, the messages behind a free one do not fill the worker', async () => {
    const { publish, untilRun } = await lockedSite('bullmq', { key: 'from' });
    const blocked = Array.from({ length: 20 }, (_, id) => ({ id, from: `a${id + 100}`, to: LOCKED }));
    await publish(blocked);

    const free: number[] = [];
    for (let key = 1; key <= 8; key++) {
      const queue = repeated(BATCH_SIZE, key * 100, `a${key}`);
      free.push(key * 100);
      await publish(queue.map((each, place) => (place === 0 ? each : { ...each, to: LOCKED })));
      await untilRun(free);
    }
  });

  test('one that turns up among those already skipped still runs', async () => {
    const { site, publish, untilRun } = await lockedSite('rabbitmq');
    await publish([...repeated(40, 0, LOCKED), ...repeated(1, 40, 'a1')]);
    await untilRun([40]);

    // As a worker that stops puts back what it has not run.
    await site.sql(
      `insert into rowgate.message_records (type, key, status, attempts, stored, due_at, body)
       values ('transfer', 'put-back', 'waiting', 0, true, now() - interval '1 h', $1)`,
      [Buffer.from(JSON.stringify(repeated(1, 41, 'a2')[0]))],
    );
    await untilRun([40, 41]);
  });

  test('a replay of messages for that row does not fill the worker', async () => {
    const { site, publish, lock, release, untilRun } = await lockedSite('rabbitmq');
    await release();
    await site.sql('alter table trail add constraint refused check (false)');
    await publish(repeated(30, 0, LOCKED));
    await untilRows(site, 'select count(*) from rowgate.dead_letters', ['30']);
    await site.sql('alter table trail drop constraint refused');

    const releaseAgain = await lock(LOCKED);
    await publish([...repeated(40, 30, LOCKED), ...repeated(1, 70, 'a1')]);
    await untilRun([70]);
    await site.cli(['dead', 'replay', '--all']);
    await publish(repeated(1, 71, 'a2'));
    await untilRun([70, 71]);

    await releaseAgain();
    await untilRun(Array.from({ length: 72 }, (_, id) => id));
  });
});
