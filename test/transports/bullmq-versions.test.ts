import { Redis } from 'ioredis';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { clientOf, VERSIONS, type Version } from './bullmq-clients.js';
import { ackAll, connectTo, idsOf, listen, numbered, send, specOf } from './support.js';

async function open(version: Version) {
  const url = serverUrl('redis');
  const queue = uniqueName();
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());

  const client = clientOf(version, url, queue);
  return { ...client, queue, redis, url, transport: await connectTo(url) };
}

describeWith(['redis'], "BullMQ's clients as producers", () => {
  describe.each(VERSIONS)('version %i', (version) => {
    it('loses no job that falls due, is published or is given back during a pause', async () => {
      const { transport, queue, bull } = await open(version);
      await bull.addBulk(['held', 'waiting'].map((jobId) => ({ name: 'job', data: {}, opts: { jobId } })));
      const before = await listen(transport, queue, 1);
      await before.next();

      await bull.pause();
      await bull.add('job', {}, { jobId: 'due', delay: 1, timestamp: Date.now() - 1000 });
      await before.consumer.close();
      const inbox = await listen(transport, queue);
      await send(transport, queue, ['published']);
      await bull.add('job', {}, { jobId: 'added' });
      expect(await transport.count(queue, 'waiting')).toBe(5);
      expect(inbox.arrived).toEqual([]);

      await inbox.consumer.close();
      await bull.resume();
      const after = await listen(transport, queue);
      expect(idsOf(await after.take(5))).toEqual(['held', 'waiting', 'published', 'added', 'due']);
    });

    it('keeps a parent that is released while its own queue is paused and empty', async () => {
      const { transport, queue, url, flows } = await open(version);
      const parents = clientOf(version, url, uniqueName());
      const queueName = parents.bull.name;
      await flows.add({ name: 'p', queueName, opts: { jobId: 'parent' }, children: [{ name: 'c', queueName: queue }] });
      await parents.bull.pause();

      const children = await listen(transport, queue);
      (await children.next()).ack();
      await children.consumer.close();
      await parents.bull.add('job', {}, { jobId: 'added' });
      await parents.bull.resume();
      expect(idsOf(await (await listen(transport, queueName)).take(2))).toEqual(['parent', 'added']);
    });

    it('runs no retried parent before its failed child, and runs it once the child has succeeded', async () => {
      const { transport, queue, bull, flows, untilState, retry } = await open(version);
      const job = (jobId, children) => ({
        name: 'job',
        queueName: queue,
        opts: { jobId, failParentOnFailure: true },
        children,
      });
      await flows.add(job('top', [job('parent', [job('child', undefined)])]));
      const inbox = await listen(transport, queue);
      (await inbox.next()).dead('bad');
      await untilState('top', 'failed');

      await inbox.consumer.close();
      await retry('parent');
      const again = await listen(transport, queue);
      await untilState('parent', 'failed');
      expect((await bull.getJob('parent'))?.failedReason).toBe(`child bull:${queue}:child failed`);
      await untilState('top', 'failed');
      expect(again.arrived).toEqual([]);

      await again.consumer.close();
      await retry('child');
      const last = await listen(transport, queue);
      for (const id of ['child', 'parent', 'top']) {
        const delivery = await last.next();
        expect([delivery.id, delivery.retried]).toEqual([id, id === 'child']);
        delivery.ack();
      }
      await untilState('top', 'completed');
    });
  });

  it('saves the jobs that were left in the wait list of a queue that version 5 has paused', async () => {
    const { transport, queue, bull, redis } = await open(5);
    await bull.pause();
    await bull.addBulk(['kept', 'stranded'].map((jobId) => ({ name: 'job', data: {}, opts: { jobId } })));
    await redis.lmove(`bull:${queue}:paused`, `bull:${queue}:wait`, 'LEFT', 'LEFT');

    const inbox = await listen(transport, queue);
    await until('the job is moved', async () => (await redis.exists(`bull:${queue}:wait`)) === 0);
    await bull.resume();
    expect(idsOf(await inbox.take(2))).toEqual(['kept', 'stranded']);
  });

  it('completes a parent that a failed child has let go on, though its other children have not run', async () => {
    const { transport, queue, flows, untilState } = await open(6);
    const children = ['bad', 'slow'].map((jobId) => ({
      name: 'child',
      queueName: queue,
      opts: { jobId, continueParentOnFailure: true },
    }));
    await flows.add({ name: 'parent', queueName: queue, opts: { jobId: 'parent', removeOnComplete: 5 }, children });
    const inbox = await listen(transport, queue);

    (await inbox.take(2))[0]?.dead('bad');
    (await inbox.next()).ack();
    await untilState('parent', 'completed');
  });

  it("takes none of version 4's markers for a job", async () => {
    const { transport, queue, bull, redis } = await open(4);
    await bull.add('job', {}, { jobId: 'later', delay: 600_000 });
    await bull.add('job', {}, { jobId: 'urgent', priority: 1 });
    await redis.lpush(`bull:${queue}:wait`, '0:0');
    await bull.add('job', {}, { jobId: 'first' });
    await redis.lpush(`bull:${queue}:wait`, '0:0');
    await bull.add('job', {}, { jobId: 'second' });

    const inbox = await listen(transport, queue);
    expect(idsOf(await inbox.take(3))).toEqual(['first', 'second', 'urgent']);
    expect(await redis.llen(`bull:${queue}:active`)).toBe(3);
    expect(await redis.keys(`bull:${queue}:0:*`)).toEqual([]);
  });

  describe.each([4, 5] as const)('the repeat option of version %i', (version) => {
    it('gives each run its data, up to the limit', async () => {
      const { transport, queue, bull } = await open(version);
      await bull.add('tick', { shop: 7 }, { repeat: { every: 50, limit: 3 }, priority: 2 });

      const runs = await (await listen(transport, queue)).take(3);
      expect(runs.map(({ name, body }) => `${name} ${body}`)).toEqual(Array(3).fill('tick {"shop":7}'));
      expect(await bull.getJobCounts('active', 'delayed', 'prioritized')).toEqual({
        active: 3,
        delayed: 0,
        prioritized: 0,
      });
    });

    it('follows a pattern, adds no second run after a redelivery, and ends when the producer removes it', async () => {
      const { transport, queue, bull } = await open(version);
      const repeat = { pattern: '0 0 1 1 *', tz: 'Asia/Tokyo' };
      const first = await bull.add('yearly', { shop: 7 }, { repeat, jobId: 'mine' });
      await first.promote();

      for (let deliveries = 0; deliveries < 2; deliveries++) {
        const inbox = await listen(transport, queue);
        await inbox.next();
        await inbox.consumer.close();
      }
      const expected = new Date(first.opts.prevMillis as number);
      expected.setUTCFullYear(expected.getUTCFullYear() + 1);
      expect(await bull.getDelayed()).toMatchObject([{ data: { shop: 7 }, opts: { prevMillis: expected.getTime() } }]);

      expect(await bull.removeRepeatable('yearly', repeat, 'mine')).toBe(true);
      await (await listen(transport, queue)).next();
      expect(await bull.getDelayedCount()).toBe(0);
    });
  });

  it.each([5, 6] as const)("gives each run of version %i's job scheduler its data", async (version) => {
    const { transport, queue, bull } = await open(version);
    await bull.upsertJobScheduler('tick', { every: 50 }, { name: 'tick', data: { shop: 7 } });

    const runs = await (await listen(transport, queue)).take(3);
    expect(runs.map(({ body }) => body.toString())).toEqual(Array(3).fill('{"shop":7}'));
  });

  it.each(VERSIONS)('trims only the completed jobs for which version %i set no rule', async (version) => {
    const { transport, queue, bull } = await open(version);
    await bull.add('job', {}, { jobId: 'forever', removeOnComplete: false });
    await bull.add('job', {}, { jobId: 'aged', removeOnComplete: { age: 3600 } });
    await bull.add('job', {}, { jobId: 'reused' });
    const inbox = await listen(transport, queue, 1100);
    ackAll(await inbox.take(3));
    await until('they are completed', async () => (await bull.getCompletedCount()) === 3);

    await bull.remove('reused');
    await bull.add('job', {}, { jobId: 'reused', removeOnComplete: false });
    await send(transport, queue, numbered(1050));
    ackAll(await inbox.take(1051));
    await inbox.consumer.close();

    expect(await bull.getCompletedCount()).toBe(1003);
    for (const id of ['forever', 'aged', 'reused']) expect(await bull.getJobState(id)).toBe('completed');
  });

  it('expires no failed job that has its own rule, or a parent that waits for it', async () => {
    const { transport, queue, bull, flows, untilState } = await open(5);
    await bull.add('job', {}, { jobId: 'forever', removeOnFail: false });
    await bull.add('job', {}, { jobId: 'aged', removeOnFail: { age: 3600 } });
    await flows.add({
      name: 'p',
      queueName: queue,
      children: [{ name: 'c', queueName: queue, opts: { jobId: 'child' } }],
    });
    await bull.add('job', {}, { jobId: 'plain' });

    const inbox = await listen(transport, specOf(queue, { retentionMs: 1 }));
    for (const delivery of await inbox.take(4)) delivery.dead('bad');
    await untilState('plain', 'unknown');
    expect(await bull.getFailedCount()).toBe(3);
  });
});
