import { expect, test } from 'vitest';
import type { Site } from '../support/site.js';
import { until } from '../support/wait.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

const EXTENSIONS = `
const look = ({ k }) => void (k === 'poison' && process.kill(process.pid, 'SIGKILL'));
export default {
  scripts: { look },
  decoders: { look: (bytes) => look(JSON.parse(bytes)) ?? JSON.parse(bytes) },
};`;

/** Seven workers start in turn, which is slow on a busy machine. */
const LIMIT = { timeout: 180_000 };

const steps = [
  { name: 'look', script: 'look', params: { k: 'k' } },
  { name: 'mark', insert: 'trail', set: { what: 'k' } },
];

function poisonSite(types: object[]): Promise<Site> {
  return trailSite({ broker: 'rabbitmq', types, files: { 'config/extensions.js': EXTENSIONS } });
}

/** Starts a worker whenever the last has died, as a supervisor would. Gives the number of deaths. */
async function superviseUntilDead(site: Site, afterDeath?: () => Promise<unknown>, args: string[] = []) {
  const isDead = async () => (await site.rows('select from rowgate.dead_letters')).length > 0;

  for (let deaths = 0; ; deaths++) {
    const worker = await site.startWorker({ ready: false, args });
    await until('the worker dies or gives the message up', () => worker.exit !== undefined || isDead());
    if (worker.exit === undefined) return deaths;
    await afterDeath?.();
  }
}

async function expectOnlyPoisonDead(site: Site): Promise<void> {
  await untilRows(site, TRAIL, ['a', 'b', 'c']);
  await untilRows(site, "select message_id, reason like 'A worker died%' from rowgate.dead_letters", ['id-poison t']);
  await untilRows(site, 'select distinct attempts from rowgate.messages', ['1']);
  await untilRows(site, 'select count(*) from rowgate.starts', ['0']);
}

test(
  'a message that kills its worker becomes a dead letter, and its batch-mates take effect in order',
  LIMIT,
  async () => {
    const site = await poisonSite([trailType('t', { steps, key: "'all'" })]);
    await site.cli(['migrate']);
    await site.publish('t', messages(['a', 'poison', 'b', 'c']));

    expect(await superviseUntilDead(site)).toBe(6);
    await expectOnlyPoisonDead(site);
  },
);

test('so does one that waits in Postgres', LIMIT, async () => {
  const types = [
    trailType('t', { steps, queue: 'q', accept: 'TRUE' }),
    trailType('u', { queue: 'q', accept: 'FALSE' }),
  ];
  const site = await poisonSite(types);

  const storing = await site.startWorker({ args: ['--only', 'u'] });
  await site.publish('q', messages(['a', 'poison', 'b', 'c']));
  await untilRows(site, "select count(*) from rowgate.messages where status = 'waiting'", ['4']);
  await storing.stop();

  const endLeases = () => site.sql("update rowgate.message_records set due_at = due_at - interval '1 minute'");
  expect(await superviseUntilDead(site, endLeases)).toBe(6);
  await expectOnlyPoisonDead(site);
});

test('so does one whose decoder kills a worker that only stores it', LIMIT, async () => {
  const source = { decode: 'look', fields: { k: 'text' } };
  const site = await poisonSite([
    trailType('t', { source, queue: 'q', accept: 'TRUE' }),
    trailType('u', { queue: 'q', accept: 'FALSE' }),
  ]);
  await site.cli(['migrate']);
  await site.publish('q', messages(['a', 'poison', 'b', 'c']));

  expect(await superviseUntilDead(site, undefined, ['--only', 'u'])).toBe(7);
  await eventually(() => site.dead('q')).toBe(1);
  await site.startWorker();
  await untilRows(site, TRAIL, ['a', 'b', 'c']);
  await untilRows(site, "select message_id, reason like 'A worker died%' from rowgate.dead_letters", ['id-poison t']);
});
