import { describe, expect, test } from 'vitest';
import { BROKERS } from '../support/site.js';
import { CRASHING, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

const SCHEMA = `
  create table last_seen (k text primary key, n int not null);
  create table seen (k text, n int, before int)`;

/** Notes each message beside the one that took effect before it. Every 25th asks for one retry. */
const ORDERED = `
type: t
key: k
retry: { attempts: 5, delays: [20ms] }
source: { fields: { k: text, n: integer } }
steps:
  - name: find
    when: IF(MOD(n, 25) = 7 AND $message.attempt = 1, ENDJOB('retry'), TRUE)
    seek: last_seen
    match: { k: k }
  - { name: keep, upsert: last_seen, match: { k: k }, set: { n: n } }
  - { name: note, insert: seen, set: { k: k, n: n, before: "COALESCE($find.n, -1)" } }
`;

describe.each(BROKERS)('on %s', (broker) => {
  test('each key keeps its order through retries, while workers stop and die', async () => {
    const site = await trailSite({ broker, schema: SCHEMA, types: [ORDERED], env: { ROWGATE_BATCH_SIZE: '20' } });
    const sent = Array.from({ length: 600 }, (_, n) => ({ id: `m${n}`, body: { k: n % 12, n: Math.floor(n / 12) } }));

    const first = await site.startWorker();
    const second = await site.startWorker();
    await site.publish('t', sent.slice(0, 300));
    await untilRows(site, 'select count(*) > 0 from seen', ['t']);
    expect(await first.stop()).toBe(0);

    await site.startWorker();
    await site.publish('t', sent.slice(300));
    await second.kill();

    await untilRows(site, 'select count(*), count(*) filter (where before <> n - 1) from seen', ['600 0']);
    await untilRows(site, 'select distinct status from rowgate.messages', ['succeeded']);
  });
});

test('on RabbitMQ, two crashes in a row keep the order, though the readers have different batch sizes', async () => {
  const steps = [
    { name: 'crash', script: 'crash' },
    { name: 'note', insert: 'trail', set: { what: 'k' } },
  ];
  const files = { 'config/extensions.js': CRASHING };
  const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t', { key: "'all'", steps })], files });
  const keys = Array.from({ length: 20 }, (_, n) => `k${n}`);
  await site.publish('t', messages(keys));

  const env = { ROWGATE_BATCH_SIZE: '1', CRASH: '1' };
  for (const each of [{ CRASH: '1' }, env]) await (await site.startWorker({ env: each, ready: false })).exited;
  await site.startWorker();
  await untilRows(site, TRAIL, keys);
});
