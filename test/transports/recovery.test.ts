import { Redis } from 'ioredis';
import { expect, it, onTestFinished } from 'vitest';
import { startLocalServer } from '../support/launch/local-server.js';
import { BROKERS, openProducer, SERVER_OF } from '../support/producer.js';
import { startProxy } from '../support/proxy.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { ackAll, connectTo, idsOf, listen, send } from './support.js';

for (const kind of BROKERS) {
  const server = SERVER_OF[kind];

  describeWith([server], `a link to ${kind}`, () => {
    async function openThroughProxy(heartbeat = 60) {
      const queue = uniqueName();
      const link = await startProxy(serverUrl(server));
      const producer = await openProducer(kind, serverUrl(server));
      onTestFinished(async () => {
        await link.close();
        await producer.remove(queue);
        await producer.close();
      });

      const logLines: string[] = [];
      const transport = await connectTo(
        kind === 'rabbitmq' ? `${link.url}?heartbeat=${heartbeat}` : link.url,
        logLines,
      );
      return { link, producer, transport, queue, logLines };
    }

    it.each(['cut', 'silence'] as const)(
      'shows a %s, and mends it with nothing lost or out of order',
      async (fault) => {
        const { link, producer, transport, queue, logLines } = await openThroughProxy(fault === 'silence' ? 2 : 60);
        const inbox = await listen(transport, queue);
        await send(transport, queue, ['before']);
        (await inbox.next()).ack();

        link[fault]();
        await producer.publish(queue, [{ id: 'during', body: {} }]);
        await expect(send(transport, queue, ['unconfirmed'])).rejects.toThrow(/^Cannot /);
        await until('the consumer notices', () => !inbox.consumer.attached);

        link.restore();
        await until('it is attached again', () => inbox.consumer.attached);
        await send(transport, queue, ['after']);
        await until('the last message arrives', () => idsOf(inbox.arrived).includes('after'));

        expect(idsOf(inbox.arrived).filter((id) => id === 'during' || id === 'after')).toEqual(['during', 'after']);
        expect(logLines.join()).toMatch(/Consuming is on hold.*Consuming has resumed/s);
      },
    );

    it('closes though the broker is gone', async () => {
      const { link, transport, queue } = await openThroughProxy();
      const inbox = await listen(transport, queue);

      link.cut();
      await transport.close();
      expect(inbox.consumer.attached).toBe(false);
      await expect(send(transport, queue, ['late'])).rejects.toThrow('has been closed');
    });

    it('goes on after the broker crashes and restarts', { timeout: 180_000 }, async () => {
      const broker = await startLocalServer(server);
      onTestFinished(() => broker.remove());
      const transport = await connectTo(broker.url);
      const inbox = await listen(transport, 'orders', 1);
      await send(transport, 'orders', ['held', 'waiting']);
      const held = await inbox.take(1);

      await broker.kill();
      await until('the consumer notices', () => !inbox.consumer.attached);
      ackAll(held);
      await broker.start();

      await until('the waiting message arrives', () => {
        ackAll(inbox.arrived);
        return idsOf(inbox.arrived).includes('waiting');
      });
      await until('it is attached again', () => inbox.consumer.attached);
    });
  });
}

describeWith(['redis'], 'a Redis in health', () => {
  async function openOwnRedis() {
    const broker = await startLocalServer('redis');
    const admin = new Redis(broker.url);
    onTestFinished(() => admin.quit().then(() => broker.remove()));

    const transport = await connectTo(broker.url);
    await send(transport, 'orders', ['first', 'second']);
    return { admin, transport };
  }

  it('shows as detached while it takes no writes, and work resumes afterwards', async () => {
    const { admin, transport } = await openOwnRedis();
    const inbox = await listen(transport, 'orders', 1);
    const first = await inbox.next();

    await admin.config('SET', 'min-replicas-to-write', 1);
    first.ack();
    await until('the consumer notices', () => !inbox.consumer.attached);

    await admin.config('SET', 'min-replicas-to-write', 0);
    expect((await inbox.next()).id).toBe('second');
    await until('the first is completed', async () => (await admin.zcard('bull:orders:completed')) === 1);
  });

  it('refuses new jobs while it is full, but can still be emptied', async () => {
    const { admin, transport } = await openOwnRedis();
    await admin.config('SET', 'maxmemory', 1);
    await expect(send(transport, 'orders', ['refused'])).rejects.toThrow('OOM');

    ackAll(await (await listen(transport, 'orders')).take(2));
    await until('both are completed', async () => (await admin.zcard('bull:orders:completed')) === 2);
  });
});
