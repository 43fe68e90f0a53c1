import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

// In batches of four, a worker holds twelve of these and fetches four more ahead. The last two stay in Postgres.
const OLD = Array.from({ length: 18 }, (_, n) => `${n}`);

const STEPS = [
  { name: 'touch', update: 'parent', match: { k: "'hot'" }, set: { k: "'hot'" } },
  { name: 'mark', insert: 'trail', set: { what: 'k' } },
];

/** A worker holds as many stored messages as it will, and an application has their row. */
async function blockedSite() {
  const accepting = (type: string) =>
    trailType(type, { queue: 'shared', accept: `$message.name = '${type}'`, steps: STEPS });
  const types = [accepting('x'), accepting('y')];
  const site = await trailSite({ broker: 'rabbitmq', types, env: { ROWGATE_BATCH_SIZE: '4' } });
  const link = await startProxy(site.database.url);
  const application = new pg.Client(site.database.url);
  await application.connect();
  onTestFinished(() => application.end());
  onTestFinished(() => link.close());
  await site.sql(`insert into parent values ('hot')`);
  await application.query('begin; select from parent for update');

  await site.cli(['disable', 'x']);
  const worker = await site.startWorker({ env: { DATABASE_URL: link.url } });
  await site.publish('shared', messages(OLD, 'x'));
  await untilRows(site, 'select count(*) from rowgate.message_records where stored', [`${OLD.length}`]);
  await site.sql('update rowgate.message_types set enabled = true');
  await untilRows(site, 'select count(*) >= 12 from rowgate.message_records where taken', ['t']);

  /** Publishes one more message for the row, frees the row, and gives the order in which they all ran. */
  async function release(): Promise<unknown[]> {
    await site.publish('shared', messages(['new'], 'x'));
    await eventually(() => site.waiting('shared')).toBe(0);
    await application.query('commit');
    await untilRows(site, 'select count(*) from trail', [`${OLD.length + 1}`]);
    return (await site.rows(TRAIL)).flat();
  }

  function untilLeasesEnd(): Promise<void> {
    return untilRows(site, 'select count(*) from rowgate.message_records where due_at > now()', ['0']);
  }
  return { site, worker, link, release, untilLeasesEnd };
}

describe('messages that wait in Postgres for a locked row', () => {
  test('are not overtaken by a new delivery for that row', async () => {
    const { release } = await blockedSite();
    expect(await release()).toEqual([...OLD, 'new']);
  });

  test('keep their order when the wait outlasts their leases', async () => {
    const { release, untilLeasesEnd } = await blockedSite();
    await untilLeasesEnd();
    expect(await release()).toEqual([...OLD, 'new']);
  });

  test('keep their order when their worker is cut off from Postgres for long', async () => {
    const { worker, link, release, untilLeasesEnd } = await blockedSite();
    link.cut();
    await untilLeasesEnd();
    link.restore();
    await eventually(() => worker.output).toContain('Type x has resumed');
    expect(await release()).toEqual([...OLD, 'new']);
  });

  test('keep their order when their worker is stopped, even if it once lost Postgres', async () => {
    const { site, worker, link, release } = await blockedSite();
    link.cut();
    await eventually(() => worker.output).toContain('Type x is on hold');
    link.restore();
    await eventually(() => worker.output).toContain('Type x has resumed');

    expect(await worker.stop()).toBe(0);
    await site.startWorker();
    expect(await release()).toEqual([...OLD, 'new']);
  });

  test('are not suspected of a crash because their workers were stopped', async () => {
    const { site, worker } = await blockedSite();
    expect(await worker.stop()).toBe(0);

    const next = await site.startWorker();
    await untilRows(site, 'select count(*) >= 12 from rowgate.starts', ['t']);
    expect(await next.stop()).toBe(0);
    expect((await site.rows('select key from rowgate.starts')).flat()).toEqual([]);
  });
});
