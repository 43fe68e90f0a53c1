import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { onTestFinished, test } from 'vitest';
import type { RunningWorker } from '../support/rowgate.js';
import { eventually, messages, TRAIL, trailSite, trailType, untilRows } from './trail-site.js';

const env = { ROWGATE_STALL_SECONDS: '1' };

async function problemsOf(worker: RunningWorker): Promise<string> {
  return (await fetch(`${worker.url}/readyz`)).text();
}

test('a worker is unready while its queue has messages and hands none to any worker', async () => {
  const site = await trailSite({ broker: 'bullmq', types: [trailType('t')], env });
  const connection = new Redis(site.env.BROKER_URL as string);
  const queue = new Queue(site.queue('t'), { connection });
  onTestFinished(() => queue.close().then(() => connection.disconnect()));
  const worker = await site.startWorker();

  await queue.pause();
  await site.publish('t', messages(['a']));
  await eventually(() => problemsOf(worker)).toContain('messages are ready, and none has moved');

  // As a worker that leads an ordered queue would report to those that stand by.
  await site.sql(`
    insert into rowgate.workers (id, host, pid, started_at, seen_at, rates, problems)
    values (gen_random_uuid(), 'other', 1, now(), now() + interval '1 hour', '{"t": 5}', '[]')`);
  await worker.untilReady();

  await queue.resume();
  await untilRows(site, TRAIL, ['a']);
});

test("a worker is unready while a batch is stuck where the type's timeout does not reach", async () => {
  const site = await trailSite({
    broker: 'rabbitmq',
    types: [trailType('t', { timeout: '1s', ifOrphan: 'failed' })],
    env,
  });
  const worker = await site.startWorker();
  await site.sql(`
    create function hang() returns trigger language plpgsql as $$ begin
      while not exists (select from parent) loop perform pg_sleep(0.05); end loop;
      return null;
    end $$;
    create trigger hang after insert on rowgate.error_log for each row execute function hang()`);

  await site.publish('t', messages(['a']));
  await eventually(() => problemsOf(worker)).toContain('Type t: a batch has not ended after 2 s');

  await site.sql("insert into parent values ('free')");
  await untilRows(site, 'select message_id from rowgate.dead_letters', ['id-a']);
  await worker.untilReady();
});
