import { FlowProducer, Queue, QueueEvents } from 'bullmq';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { expect, it, onTestFinished, vi } from 'vitest';
import { BullQueue } from '../../src/transports/bullmq/bull-queue.js';
import { RedisConnection } from '../../src/transports/bullmq/connection.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { itConforms } from './conformance.js';
import { ackAll, connectTo, idsOf, listen, messageTo, numbered, specOf, untilDepth } from './support.js';

async function open() {
  const queue = uniqueName();
  const redis = new Redis(serverUrl('redis'));
  const bull = new Queue(queue, { connection: redis });

  onTestFinished(async () => {
    await bull.obliterate({ force: true });
    await bull.close();
    await redis.quit();
  });

  const addAll = (ids: string[]) => bull.addBulk(ids.map((jobId) => ({ name: 'job', data: {}, opts: { jobId } })));
  const untilState = (id: string, state: string) =>
    until(`${id} is ${state}`, async () => (await bull.getJobState(id)) === state);

  return { transport: await connectTo(serverUrl('redis')), queue, redis, bull, addAll, untilState };
}

describeWith(['redis'], 'BullMQ', () => {
  itConforms(open);

  it("hands over a plain producer's job with its data as written, even if that is not JSON", async () => {
    const { transport, queue, redis, bull } = await open();
    const texts = ['{"id":9007199254740993}', '{broken'];
    for (const [index, data] of texts.entries()) {
      await bull.add('order', {}, { timestamp: 1_700_000_000_000 });
      await redis.hset(`bull:${queue}:${index + 1}`, { data });
    }

    const deliveries = await (await listen(transport, queue)).take(2);
    expect(deliveries.map(({ body }) => body.toString())).toEqual(texts);
    expect(deliveries[0]).toMatchObject({ id: '1', idScope: '1700000000000', name: 'order', redelivered: false });
  });

  it("keeps an ordered queue's order for the next reader, after only the older jobs' locks have run out", async () => {
    const { transport, queue, redis, addAll } = await open();
    await addAll(numbered(4));
    const first = await listen(transport, queue, 100, true);
    await first.take(4);

    await redis.del(`bull:${queue}:m0:lock`, `bull:${queue}:m1:lock`);
    await first.take(2);
    await first.consumer.close();

    expect(idsOf(await (await listen(transport, queue, 100, true)).take(4))).toEqual(numbered(4));
  });

  it('gives nothing to a take that reaches Redis after its consumer has given it up', async () => {
    const { queue, bull, addAll } = await open();
    await addAll(numbered(2));
    const commands = new RedisConnection(serverUrl('redis'));
    onTestFinished(() => commands.close());

    let arrive;
    vi.spyOn(commands, 'run').mockImplementationOnce(async (...args) => {
      arrive = () => commands.run(...args);
      throw new Error('No answer');
    });
    const reader = new BullQueue({ commands, waiting: commands, log: pino({ enabled: false }) }, specOf(queue));
    await expect(reader.take(1, 1000)).rejects.toThrow('No answer');
    await reader.take(1, 1000);
    await arrive();

    expect(await bull.getJobState('m1')).toBe('waiting');
  });

  it('takes data that is one string for the text of the body', async () => {
    const { transport, queue, bull } = await open();
    await bull.add('file', 'name\n"Zoë"');

    const { body, contentType } = await (await listen(transport, queue)).next();
    expect([body.toString(), contentType]).toEqual(['name\n"Zoë"', 'text/plain; charset=utf-8']);
  });

  it("leaves jobs in the states that BullMQ's tools expect, whatever attempts the producer allowed", async () => {
    const { transport, queue, bull, untilState } = await open();
    for (const jobId of ['done', 'later', 'bad']) await bull.add('job', {}, { jobId, attempts: 5 });
    const [done, later, bad] = await (await listen(transport, queue)).take(3);
    expect(await bull.getActiveCount()).toBe(3);

    done?.ack();
    later?.retry(600_000, 'mark');
    bad?.dead('No such product');
    await untilState('bad', 'failed');

    const counts = await bull.getJobCounts('active', 'completed', 'delayed', 'failed');
    expect(counts).toEqual({ active: 0, completed: 1, delayed: 1, failed: 1 });
    expect(await bull.getJob('bad')).toMatchObject({ failedReason: 'No such product' });
    expect(await bull.getJob('done')).toMatchObject({ attemptsMade: 1, finishedOn: expect.any(Number) });
  });

  it('tells a producer that waits for its job', async () => {
    const { transport, queue, redis, bull } = await open();
    const connection = redis.duplicate({ maxRetriesPerRequest: null });
    const events = new QueueEvents(queue, { connection, lastEventId: '0' });
    onTestFinished(() => events.close().then(() => connection.disconnect()));
    const completed: string[] = [];
    events.on('completed', ({ jobId }) => completed.push(jobId));

    await bull.add('job', {}, { jobId: 'awaited' });
    (await (await listen(transport, queue)).next()).ack();
    await until('the event arrives', () => completed.includes('awaited'));
  });

  it('keeps only the latest completed jobs, and no keys of the others', async () => {
    const { transport, queue, redis, bull, addAll } = await open();
    await addAll(numbered(1600));
    const inbox = await listen(transport, queue, 1600);

    ackAll(await inbox.take(1600));
    await inbox.consumer.close();
    expect(await bull.getJobCounts('active', 'completed')).toEqual({ active: 0, completed: 1000 });
    expect(await redis.keys(`bull:${queue}:m[0-9]*`)).toHaveLength(1000);
  });

  it.each([
    [true, 0],
    [false, 10],
    [0, 0],
    [3, 3],
    [{ count: 0 }, 0],
    [{ age: 3600, count: 4 }, 4],
  ])('with removeOnComplete: %j, keeps %i of 10 jobs completed together', async (removeOnComplete, kept) => {
    const { transport, queue, redis, bull } = await open();
    await bull.addBulk(numbered(10).map((jobId) => ({ name: 'job', data: {}, opts: { jobId, removeOnComplete } })));
    const inbox = await listen(transport, queue);

    ackAll(await inbox.take(10));
    await inbox.consumer.close();
    expect(await bull.getJobCounts('active', 'completed')).toEqual({ active: 0, completed: kept });
    expect(await redis.keys(`bull:${queue}:m[0-9]*`)).toHaveLength(kept);
  });

  it("follows the producer's removal rules and deduplication", async () => {
    const { transport, queue, bull } = await open();
    await bull.add('job', {}, { removeOnComplete: true });
    await bull.add('job', {}, { removeOnFail: true });
    await bull.add('job', {}, { deduplication: { id: 'once' } });
    const inbox = await listen(transport, queue);

    for (const delivery of await inbox.take(3)) delivery.id === '2' ? delivery.dead('bad') : delivery.ack();
    await inbox.consumer.close();
    expect((await bull.getJobs()).map(({ id }) => id)).toEqual(['3']);
    expect(await bull.getDeduplicationJobId('once')).toBeNull();
  });

  it('follows priorities, delays, a pause and a concurrency limit', async () => {
    const { transport, queue, bull } = await open();
    await bull.pause();
    await bull.setGlobalConcurrency(2);
    await bull.add('job', {}, { jobId: 'low', priority: 9 });
    await bull.add('job', {}, { jobId: 'high', priority: 1 });
    await bull.add('job', {}, { jobId: 'plain' });
    const inbox = await listen(transport, queue);
    await untilDepth(transport, queue, 3, 0);

    await bull.resume();
    const first = await inbox.take(2);
    expect(idsOf([...first, ...inbox.arrived])).toEqual(['plain', 'high']);

    ackAll(first);
    expect((await inbox.next()).id).toBe('low');
    await bull.add('job', {}, { jobId: 'later', delay: 50 });
    expect((await inbox.next()).id).toBe('later');
  });

  it("runs a flow's parent after its child, and fails it with a child that says so", async () => {
    const { transport, queue, redis, untilState } = await open();
    const flows = new FlowProducer({ connection: redis });
    const inbox = await listen(transport, queue);
    const addFlow = (jobId: string) =>
      flows.add({
        name: 'parent',
        queueName: queue,
        opts: { jobId },
        children: [{ name: 'child', queueName: queue, opts: { failParentOnFailure: true } }],
      });

    await addFlow('happy');
    (await inbox.next()).ack();
    expect((await inbox.next()).id).toBe('happy');

    await addFlow('doomed');
    (await inbox.next()).dead('bad');
    await untilState('doomed', 'failed');
    expect(inbox.arrived).toEqual([]);
    await flows.close();
  });

  it('keeps a job scheduler going', async () => {
    const { transport, queue, bull } = await open();
    await bull.upsertJobScheduler('tick', { every: 100 }, { name: 'tick' });

    const ticks = await (await listen(transport, queue)).take(3);
    expect(new Set(idsOf(ticks)).size).toBe(3);
  });

  it('renews the lock of a job that it holds', async () => {
    const { transport, queue, redis, addAll } = await open();
    await addAll(['slow']);
    const inbox = await listen(transport, queue);
    await inbox.next();
    await inbox.consumer.stop();

    await redis.pexpire(`bull:${queue}:slow:lock`, 4000);
    await until('the lock is renewed', async () => (await redis.pttl(`bull:${queue}:slow:lock`)) > 4000);
  });

  it('redelivers stalled jobs in order however often they stall, and ignores their old holder', async () => {
    const { transport, queue, redis, bull, addAll } = await open();
    const ids = numbered(5);
    await addAll(ids);

    for (let stalls = 0; stalls < 4; stalls++) {
      const inbox = await listen(transport, queue, 5);
      const held = await inbox.take(5);
      expect(held).toMatchObject(ids.map((id) => ({ id, redelivered: stalls > 0 })));

      await inbox.consumer.stop();
      await redis.del(ids.map((id) => `bull:${queue}:${id}:lock`));
      held[0]?.ack();
      held[1]?.dead('bad');
      await inbox.consumer.close();
    }
    expect(await bull.getJobCounts('completed', 'failed')).toEqual({ completed: 0, failed: 0 });
  });

  it('expires its own dead letters, but not the jobs that another worker failed', async () => {
    const { transport, queue, redis, addAll, untilState } = await open();
    await redis.hset(`bull:${queue}:foreign`, { name: 'job', data: '{}' });
    await redis.zadd(`bull:${queue}:failed`, 1, 'foreign');
    await addAll(['ours']);

    (await (await listen(transport, specOf(queue, { retentionMs: 1 }))).next()).dead('bad');
    await untilState('ours', 'unknown');
    await untilState('foreign', 'failed');
  });

  it('publishes jobs that plain BullMQ can read', async () => {
    const { transport, queue, bull } = await open();
    await transport.publish([
      messageTo(queue, 'json', { body: Buffer.from('{"a":1}') }),
      messageTo(queue, 'csv', { body: Buffer.from('a,b') }),
    ]);

    expect(await bull.getJob('1')).toMatchObject({ name: 'test', data: { a: 1 }, opts: { rowgate: { id: 'json' } } });
    expect(await bull.getJob('2')).toMatchObject({ data: 'a,b' });
  });

  it("refuses a queue's name with a colon", async () => {
    const { transport } = await open();
    await expect(transport.declare(specOf('a:b'))).rejects.toThrow('colon');
  });
});
