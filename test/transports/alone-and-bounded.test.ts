import { describe, expect, it, onTestFinished } from 'vitest';
import { MOST_HELD_BYTES } from '../../src/transports/transport.js';
import { BROKERS, openProducer, SERVER_OF } from '../support/producer.js';
import { serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { ackAll, connectTo, idsOf, listen, messageTo, numbered, send, specOf } from './support.js';

describe.each(BROKERS)('on %s', (broker) => {
  const url = serverUrl(SERVER_OF[broker]);

  async function open() {
    const queue = uniqueName();
    const producer = await openProducer(broker, url);
    onTestFinished(() => producer.remove(queue).then(() => producer.close()));

    const transport = await connectTo(url);
    await transport.declare(specOf(queue));
    return { queue, transport };
  }

  it('of consumers that want a queue alone one stands by, and then starts with what the other held', async () => {
    const { queue, transport } = await open();
    await send(transport, queue, numbered(30));
    const first = await listen(transport, queue, 10, true);
    ackAll(await first.take(4));

    const second = await listen(await connectTo(url), queue, 10, true);
    await first.take(10);
    expect([second.consumer.attached, second.arrived]).toEqual([true, []]);

    await first.consumer.close();
    expect(idsOf(await second.take(10))).toEqual(numbered(14).slice(4));
  });

  it('a consumer holds a bounded number of bytes, and gets every large body in order', async () => {
    const { queue, transport } = await open();
    const body = Buffer.from(`{}${' '.repeat(MOST_HELD_BYTES / 8)}`);
    for (const id of numbered(16)) await transport.publish([messageTo(queue, id, { body })]);

    const inbox = await listen(transport, queue);
    for (const [index, id] of numbered(16).entries()) {
      await until('the consumer is full', () => inbox.arrived.length >= Math.min(8, 16 - index));
      await transport.count(queue, 'waiting');
      expect(inbox.arrived.length).toBeLessThanOrEqual(8);

      const delivery = await inbox.next();
      expect(delivery).toMatchObject({ id, redelivered: false });
      delivery.ack();
    }
  });
});
