import { describe, expect, test } from 'vitest';
import type { RunningWorker } from '../support/rowgate.js';
import { BROKERS, type BrokerKind, type Site } from '../support/site.js';
import { until } from '../support/wait.js';
import { scrape } from '../telemetry/scrape.js';
import { eventually, messages, trailSite, trailType, untilRows } from './trail-site.js';

const RETRIES = `select type, status, stored from rowgate.message_records where key like 'id-retry%' order by type`;

/** The types `busy` and `quiet`, each with a retry that is not yet due. A worker looks at their queues in this order. */
async function withRetries(broker: BrokerKind): Promise<{ site: Site; worker: RunningWorker }> {
  const types = ['busy', 'quiet'].map((name) => trailType(name, { ifOrphan: 'retry', retry: { delays: ['1h'] } }));
  const site = await trailSite({ broker, types });
  const worker = await site.startWorker();

  await site.publish('busy', messages(['retry']));
  await site.publish('quiet', messages(['retry']));
  await untilRows(site, RETRIES, ['busy retrying f', 'quiet retrying f']);
  await site.sql("insert into parent values ('retry'), ('slow')");
  return { site, worker };
}

/** Once the retry of `quiet` has run, the worker has made up its mind about that of `busy` too. */
async function expectOnlyQuietTakenOver(site: Site): Promise<void> {
  await site.sql(`
    update rowgate.message_records set due_at = due_at - interval '2h', updated_at = updated_at - interval '2h'
    where status = 'retrying'`);

  await eventually(() => site.rows(RETRIES)).toContainEqual(['quiet', 'succeeded', 'f']);
  expect(await site.rows(RETRIES)).toContainEqual(['busy', 'retrying', 'f']);
}

describe.each(BROKERS)('on %s, an overdue retry is left alone', (broker) => {
  test('while its queue has a backlog', async () => {
    const { site, worker } = await withRetries(broker);
    await worker.stop();
    await site.publish('busy', messages(['slow']));
    await site.startWorker({ args: ['--only', 'quiet'] });

    await expectOnlyQuietTakenOver(site);
  });

  test('while the backlog is all in the worker, and no longer than that', async () => {
    const { site, worker } = await withRetries(broker);
    await site.sql(`
      create function hang() returns trigger language plpgsql as $$ begin
        while not exists (select from parent where k = 'free') loop perform pg_sleep(0.05); end loop;
        return null;
      end $$;
      create trigger hang after insert on trail for each row when (new.what = 'slow') execute function hang()`);
    await site.publish('busy', messages(['slow']));
    const waited = async () =>
      (await scrape(worker))[`rowgate_oldest_waiting_age_seconds{queue=${site.queue('busy')}}`];
    const atFirst = await until('the worker holds the message', waited);
    await eventually(waited).toBeGreaterThan(atFirst + 1);

    await expectOnlyQuietTakenOver(site);

    await site.sql("insert into parent values ('free')");
    await untilRows(site, RETRIES, ['busy succeeded f', 'quiet succeeded f']);
  });
});
