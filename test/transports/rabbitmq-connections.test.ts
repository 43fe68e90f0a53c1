import { createServer, Socket } from 'node:net';
import { connect } from 'amqplib';
import { expect, it, onTestFinished, vi } from 'vitest';
import { MOST_CONSUMER_CONNECTIONS } from '../../src/transports/rabbitmq/consumer-links.js';
import { MANY_QUEUES } from '../../src/transports/rabbitmq/topology.js';
import { startLocalServer } from '../support/launch/local-server.js';
import { LOOPBACK, listenOnLoopback } from '../support/ports.js';
import { openProducer } from '../support/producer.js';
import { startProxy } from '../support/proxy.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { eventually, messages, trailSite, trailType, untilRows } from '../worker/trail-site.js';
import { connectTo, listen, numbered, send, specOf, untilDepth } from './support.js';

function withHostsOf(servers: readonly { url: string }[]): string {
  const urls = servers.map(({ url }) => new URL(url));
  return String(urls[0]).replace(String(urls[0]?.host), urls.map(({ host }) => host).join());
}

async function temporaryQueue(): Promise<string> {
  const queue = uniqueName();
  const producer = await openProducer('rabbitmq', serverUrl('rabbitmq'));
  onTestFinished(() => producer.remove(queue).then(() => producer.close()));
  return queue;
}

describeWith(['postgres', 'rabbitmq'], "a worker's connections to RabbitMQ", () => {
  it('move to whichever address answers', async () => {
    const links = [await startProxy(serverUrl('rabbitmq')), await startProxy(serverUrl('rabbitmq'))];
    for (const link of links) onTestFinished(() => link.close());
    const site = await trailSite({ broker: 'rabbitmq', types: [trailType('t')] });
    await site.startWorker({ env: { BROKER_URL: withHostsOf(links) } });

    for (const [index, link] of links.entries()) {
      link.cut();
      await site.publish('t', messages([`k${index}`]));
      await untilRows(site, 'select count(*) from trail', [String(index + 1)]);
      link.restore();
    }
  });

  it('are few, however many queues it has', async () => {
    const queue = await temporaryQueue();
    const transport = await connectTo(serverUrl('rabbitmq'));
    const first = await listen(transport, queue);
    const connecting = vi.spyOn(Socket.prototype, 'connect');
    onTestFinished(() => connecting.mockRestore());

    const others = await Promise.all(numbered(MOST_CONSUMER_CONNECTIONS + 8).map(() => listen(transport, queue)));
    expect(connecting).toHaveBeenCalledTimes(MOST_CONSUMER_CONNECTIONS - 1);

    // Some of them share the first one's connection.
    await Promise.all(others.map(({ consumer }) => consumer.close()));
    await send(transport, queue, ['a']);
    expect(await first.next()).toMatchObject({ id: 'a', redelivered: false });
  });

  it('go with classic dead and delay queues where the config has many, beside those that are there', async () => {
    const [fresh, old] = [await temporaryQueue(), await temporaryQueue()];
    const transport = await connectTo(serverUrl('rabbitmq'));
    await transport.declare(specOf(old));
    const connection = await connect(serverUrl('rabbitmq'));
    onTestFinished(() => connection.close());
    const channel = await connection.createChannel();

    for (const queue of [fresh, old]) {
      const inbox = await listen(transport, specOf(queue, { queueCount: MANY_QUEUES + 1 }));
      await send(transport, queue, ['a']);
      (await inbox.next()).retry(100, 'mark');
      (await inbox.next()).dead('No good');
      await untilDepth(transport, queue, 0, 1);
      // A quorum queue refuses to be deleted on a condition.
      await channel.deleteQueue(`${queue}.delay.100`, { ifUnused: true });
    }
    await channel.assertQueue(`${fresh}.dead`, { arguments: { 'x-queue-type': 'classic' } });
  });

  it('are tried one at a time, and ever less often, while the broker turns them away', async () => {
    const tries: number[] = [];
    const server = createServer((socket) => {
      tries.push(performance.now());
      socket.destroy();
    });
    onTestFinished(() => void server.close());
    const transport = await connectTo(`amqp://${LOOPBACK}:${await listenOnLoopback(server)}`);
    await expect(transport.count('q', 'waiting')).rejects.toThrow('Cannot connect');

    await until('it has tried four times', async () => {
      await Promise.allSettled([transport.count('q', 'waiting'), send(transport, 'q', ['a']), listen(transport, 'q')]);
      return tries.length >= 4;
    });
    expect(Number(tries[3]) - Number(tries[0])).toBeGreaterThan(100 + 200 + 400 - 10);
  });

  // Three nodes take too long to start for every run.
  it.runIf(process.env.TEST_CLUSTERS)(
    "lose and double nothing when a queue's leader is killed under load",
    async () => {
      const first = await startLocalServer('rabbitmq');
      onTestFinished(() => first.remove());
      const nodes = [first];
      for (const _ of [2, 3]) {
        const node = await startLocalServer('rabbitmq', { joins: first });
        onTestFinished(() => node.remove());
        nodes.push(node);
      }

      const steps = [{ name: 'tell', publish: 'to', body: { k: 'k' } }];
      const types = [trailType('from', { steps }), trailType('to')];
      const site = await trailSite({ broker: 'rabbitmq', types, servers: { rabbitmq: String(nodes[1]?.url) } });
      // The node through which a queue is declared is its leader. This worker's connections are on that node too.
      const others = await Promise.all(nodes.slice(1).map(({ url }) => startProxy(url)));
      for (const link of others) {
        onTestFinished(() => link.close());
        link.cut();
      }
      const env = { BROKER_URL: withHostsOf([first, ...others]), ROWGATE_BATCH_SIZE: '20' };
      const worker = await site.startWorker({ env });
      await site.cli(['disable', 'from']);
      await site.publish('from', messages(numbered(10_000)));
      for (const link of others) link.restore();
      await site.cli(['enable', 'from']);

      const applied = async () => Number((await site.rows('select count(*) from trail'))[0]?.[0]);
      await until('some have been applied', applied);
      await first.kill();
      expect(await applied()).toBeLessThan(10_000);

      await untilRows(site, 'select count(*), count(distinct what) from trail', ['10000 10000']);
      await eventually(() => worker.isReady()).toBe(true);
      expect(worker.output).toContain('Consuming has resumed');
      expect(await site.rows("select from rowgate.message_records where status <> 'succeeded'")).toEqual([]);
    },
  );
});
