import { describe, expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../support/proxy.js';
import { BROKERS } from '../support/site.js';
import { eventually, messages, trailSite, trailType, untilRows } from '../worker/trail-site.js';
import { scrape, scrapeText } from './scrape.js';

describe.each(BROKERS)('on %s', (broker) => {
  test('the metrics count what happened, agree with the console, and hold no message data', async () => {
    const types = [
      trailType('strict', { ifOrphan: 'failed' }),
      trailType('late', { ifOrphan: 'retry', retry: { attempts: 2, delays: ['1h'] } }),
      trailType('off', { ifOrphan: 'disable' }),
    ];
    const site = await trailSite({ broker, types, env: { ROWGATE_STALL_SECONDS: '1' } });
    await site.sql("insert into parent values ('private-a'), ('private-b')");
    await site.publish('strict', messages(['private-a', 'private-b', 'private-c']));
    await site.publish('late', messages(['private-d']));
    await site.publish('off', messages(['private-e', 'private-f']));
    const worker = await site.startWorker();

    await eventually(() => scrape(worker)).toMatchObject({
      'rowgate_messages_total{type=strict,status=succeeded}': 2,
      'rowgate_messages_total{type=strict,status=dead}': 1,
      'rowgate_messages_total{type=strict,status=retry}': 0,
      'rowgate_messages_total{type=late,status=retry}': 1,
      'rowgate_step_outcomes_total{type=strict,step=find,outcome=one}': 2,
      'rowgate_step_outcomes_total{type=strict,step=find,outcome=zero}': 1,
      'rowgate_step_outcomes_total{type=strict,step=mark,outcome=one}': 2,
      'rowgate_message_latency_seconds_bucket{type=strict,le=+Inf}': 3,
      'rowgate_batch_messages_sum{type=strict}': 3,
      'rowgate_dead_letters{type=strict}': 1,
      'rowgate_retrying_messages{type=late}': 1,
      'rowgate_type_disabled{type=off}': 1,
      'rowgate_type_disabled{type=late}': 0,
      [`rowgate_backlog_messages{queue=${site.queue('off')}}`]: 2,
      [`rowgate_oldest_waiting_age_seconds{queue=${site.queue('late')}}`]: 0,
    });

    // Past the time at which the queue of an enabled type would count as stalled.
    const oldest = `rowgate_oldest_waiting_age_seconds{queue=${site.queue('off')}}`;
    await eventually(async () => (await scrape(worker))[oldest]).toBeGreaterThan(1.2);
    expect(await worker.isReady()).toBe(true);
    expect(await scrapeText(worker)).not.toContain('private-');

    await site.sql(`
      update rowgate.message_records set stored = true, due_at = now() - interval '1 hour' where type = 'off'`);
    await eventually(async () => (await scrape(worker))[oldest]).toBeGreaterThan(3600);

    await worker.stop();
    await untilRows(site, 'select sum(succeeded), sum(retried), sum(dead) from rowgate.activity', ['2 1 1']);
  });
});

test('a scrape is answered while both servers are silent, and leaves out what only they know', async () => {
  const site = await trailSite({ broker: 'bullmq', types: [trailType('t')] });
  const [postgres, broker] = [await startProxy(site.database.url), await startProxy(site.env.BROKER_URL as string)];
  onTestFinished(async () => void (await Promise.all([postgres.close(), broker.close()])));

  const worker = await site.startWorker({ env: { DATABASE_URL: postgres.url, BROKER_URL: broker.url } });
  await site.publish('t', messages(['a']));
  const counted = { 'rowgate_messages_total{type=t,status=succeeded}': 1 };
  const servers = (up: number) => ({
    'rowgate_server_up{server=postgres}': up,
    'rowgate_server_up{server=broker}': up,
  });
  await eventually(() => scrape(worker)).toMatchObject({ ...counted, ...servers(1), rowgate_ready: 1 });

  postgres.silence();
  broker.silence();
  await eventually(() => scrape(worker)).toMatchObject({ ...counted, ...servers(0) });
  expect(await scrapeText(worker)).not.toMatch(/^rowgate_(dead_letters|backlog_messages)/m);
});
