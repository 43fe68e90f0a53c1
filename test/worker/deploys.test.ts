import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { serverUrl } from '../support/servers.js';
import { BROKERS, type Site } from '../support/site.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

const COUNTS = 'select (select count(*) from trail), (select count(*) from rowgate.dead_letters)';
const SMALL_BATCHES = { ROWGATE_BATCH_SIZE: '20' };

const equalMessages = (length: number) => Array.from({ length }, () => ({ body: { k: 'same' } }));
const applied = async (site: Site) => Number((await site.rows(COUNTS))[0][0]);

async function ignoredBy({ url }: { url: string }): Promise<number> {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  return Number(/^rowgate_ignored_messages_total\S* (\d+)/m.exec(metrics)?.[1]);
}

describe('equal messages with no id', () => {
  test('are never in doubt after a clean stop, while another worker goes on', async () => {
    const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')], env: SMALL_BATCHES });
    const workers = await Promise.all([site.startWorker(), site.startWorker(), site.startWorker()]);
    const publishing = site.publish('t', equalMessages(6000));

    for (const [index, worker] of workers.slice(1).entries()) {
      await eventually(() => applied(site)).toBeGreaterThan(500 + 1500 * index);
      expect(await worker.stop()).toBe(0);
    }
    await publishing;
    await untilRows(site, COUNTS, ['6000 0']);
    await untilRows(site, 'select count(*) from rowgate.unacknowledged', ['0']);
  });

  test('are in doubt after a kill only as far as they had committed unacknowledged', async () => {
    const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')], env: SMALL_BATCHES });
    const link = await startProxy(serverUrl('rabbitmq'));
    onTestFinished(() => link.close());
    const doomed = await site.startWorker({ env: { BROKER_URL: link.url } });
    await site.publish('t', equalMessages(100));
    await untilRows(site, 'select count(*), (select count(*) from rowgate.unacknowledged) from trail', ['100 0']);

    // Up to 7 more commit, and their acknowledgements never arrive.
    await site.sql(`
      create table gate (n int); insert into gate values (100);
      create function gated() returns trigger language plpgsql as $$ begin
        while (select count(*) from trail) >= (select n from gate) loop perform pg_sleep(0.01); end loop;
        return new;
      end $$;
      create trigger gated before insert on trail for each row execute function gated()`);
    await site.publish('t', equalMessages(7));
    await untilRows(
      site,
      "select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'",
      ['1'],
    );
    link.silence();
    await site.sql('update gate set n = 107');
    await eventually(() => applied(site)).toBeGreaterThan(100);
    await site.publish('t', equalMessages(23));

    await doomed.kill();
    link.cut();
    await site.sql('update gate set n = 1000');
    await site.startWorker();
    await untilRows(site, `select (select count(*) from rowgate.messages) - count(*) from rowgate.dead_letters`, [
      '130',
    ]);
    const [[total, inDoubt]] = await site.rows(COUNTS);
    expect([total, Number(inDoubt) > 0, Number(inDoubt) <= 7]).toEqual(['130', true, true]);
  });
});

describe.each(BROKERS)('beside a worker with other accept formulas, on %s', (broker) => {
  const accepting = (name: string, keys = {}) =>
    trailType(name, { queue: 'both', accept: `$message.name = '${name}'`, ...keys });

  /** The old worker knows only `a`. The new one is alive, but has to stand by, since `a` is ordered. */
  async function deploy(unaccepted: string) {
    const files = { 'config/rowgate.yaml': `queues: { "both\${QUEUE_SUFFIX}": { unaccepted: ${unaccepted} } }` };
    const site = await trailSite({ broker, types: [accepting('a', { key: "'all'" })], files });
    const old = await site.startWorker();
    await site.publish('a', messages(['a'], 'a'));
    await untilRows(site, TRAIL, ['a']);

    await site.write('config/types/b.yaml', JSON.stringify(accepting('b', { queue: site.queue('a'), key: "'all'" })));
    return { site, workers: [old, await site.startWorker()] };
  }

  test('a worker keeps what the other accepts, in order, and counts what neither does as ignored', async () => {
    const { site, workers } = await deploy('ignore');
    const keys = Array.from({ length: 50 }, (_, n) => `b${n}`);
    await site.publish('a', [...messages(['x', 'y'], 'neither'), ...messages(keys, 'b')]);
    await untilRows(site, TRAIL, ['a', ...keys]);

    await eventually(async () => (await ignoredBy(workers[0])) + (await ignoredBy(workers[1]))).toBe(2);

    const before = await ignoredBy(workers[0]);
    await workers[1].stop();
    await site.publish('a', messages(['late'], 'b'));
    await eventually(() => ignoredBy(workers[0])).toBe(before + 1);
  });

  test('a message is a dead letter only if neither accepts it', async () => {
    const { site } = await deploy('dead');
    await site.publish('a', [...messages(['x'], 'neither'), ...messages(['b'], 'b')]);

    await untilRows(site, 'select message_id, status from rowgate.messages order by 1', [
      'id-a succeeded',
      'id-b succeeded',
      'id-x dead',
    ]);
  });
});
