import type { EventEmitter } from 'node:events';
import { Socket } from 'node:net';
import { type Channel, type ConfirmChannel, connect, type Message } from 'amqplib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { envelopeText, messageFrom } from '../../src/store/messages/envelope.js';
import { headersOf } from '../../src/transports/header-fields.js';
import { receivedMessageOf } from '../../src/transports/rabbitmq/envelope.js';
import { delayQueue } from '../../src/transports/rabbitmq/topology.js';
import type { DroppedMessage } from '../../src/transports/transport.js';
import { Exact } from '../../src/values/numbers/number.js';
import { Timestamp } from '../../src/values/time/timestamp.js';
import { startProxy } from '../support/proxy.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { itConforms } from './conformance.js';
import { ackAll, connectTo, listen, messageTo, numbered, send, specOf, untilDepth } from './support.js';

const SUFFIXES = ['.delay.100', '.delay.200', '.delay.600000', '', '.dead', '.other'];

async function open() {
  const queue = uniqueName();
  const connection = await connect(serverUrl('rabbitmq'), { noDelay: true });
  const channel = await connection.createConfirmChannel();

  onTestFinished(async () => {
    for (const suffix of SUFFIXES) await channel.deleteQueue(queue + suffix);
    await channel.deleteExchange(queue);
    await connection.close();
  });
  return { transport: await connectTo(serverUrl('rabbitmq')), queue, channel };
}

function spyOnChannels(method: 'assertQueue' | 'consume' | 'publish', anyChannel: ConfirmChannel) {
  const spy = vi.spyOn(Object.getPrototypeOf(Object.getPrototypeOf(anyChannel)), method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

function firstIn(channel: ConfirmChannel, queue: string) {
  return until(`${queue} holds a message`, async () => (await channel.get(queue, { noAck: true })) || undefined);
}

describeWith(['rabbitmq'], 'RabbitMQ', () => {
  itConforms(open);

  it('uses a queue as found, though it was declared with other arguments', async () => {
    const { transport, queue, channel } = await open();
    await channel.assertQueue(queue, { durable: true, maxPriority: 5 });
    channel.sendToQueue(queue, Buffer.from('{}'), { timestamp: 1_700_000_000 });

    const delivery = await (await listen(transport, queue)).next();
    expect(delivery).toMatchObject({ id: undefined, timestampMs: 1_700_000_000_000 });
    delivery.dead('bad');
    await untilDepth(transport, queue, 0, 1);
  });

  // A busy RabbitMQ would answer the second before the queue can be read.
  it('shares a declaration that is still under way', async () => {
    const { transport, queue, channel } = await open();
    const assertQueue = spyOnChannels('assertQueue', channel);

    await Promise.all([transport.declare(specOf(queue)), transport.declare(specOf(queue))]);
    expect(assertQueue.mock.calls.map(([name]) => name)).toEqual([queue, `${queue}.dead`]);
  });

  it('loses nothing to the delivery limit of a queue that it found', async () => {
    const { transport, queue, channel } = await open();
    await channel.assertQueue(queue, { arguments: { 'x-queue-type': 'quorum', 'x-delivery-limit': 20 } });
    await send(transport, queue, ['stubborn']);
    const inbox = await listen(transport, queue);

    for (let round = 0; round < 25; round++) {
      const delivery = await inbox.next();
      expect(delivery).toMatchObject({ id: 'stubborn', redelivered: round > 0 });
      delivery.release();
    }
  });

  it('binds a queue, and keeps the first routing key through a retry', async () => {
    const { transport, queue } = await open();
    const inbox = await listen(transport, specOf(queue, { bind: [{ exchange: queue, routingKey: 'order.*' }] }));
    const sendWith = (routingKey: string) =>
      transport.publish([messageTo(queue, 'a', { destination: { exchange: queue, routingKey } })]);

    const [unbound, bound] = await Promise.allSettled([sendWith('invoice.paid'), sendWith('order.placed')]);
    expect(unbound).toMatchObject({ reason: { message: expect.stringContaining('no queue is bound') } });
    expect(bound.status).toBe('fulfilled');

    (await inbox.next()).retry(100, 'mark');
    expect((await inbox.next()).routingKey).toBe('order.placed');
  });

  it('refuses a stream, whose messages it would skip', async () => {
    const { transport, queue, channel } = await open();
    await channel.assertQueue(queue, { arguments: { 'x-queue-type': 'stream' } });

    await expect(listen(transport, queue)).rejects.toThrow(`the queue "${queue}": it is a stream`);
  });

  it('reads each type of header field exactly, also from a copy and from a stored envelope', async () => {
    const { transport, queue, channel } = await open();
    const inbox = await listen(transport, queue);
    const typed = (type: string, value: unknown) => ({ '!': type, value });
    const id = typed('long', 1795292668348461057n);
    const headers = {
      id,
      round: typed('long', -1795292668348461000n),
      at: typed('timestamp', 1772359200),
      price: typed('decimal', { places: 2, digits: 1999 }),
      refund: typed('decimal', { places: 2, digits: 2 ** 32 - 1999 }),
      ratio: typed('float', 0.1),
      large: typed('double', 1234567890123456800),
      bytes: Buffer.from([0xff, 0xfe]),
      text: Buffer.from('é'),
      nested: { list: [1, 'a', id], odd: typed('table', { '!': 'long', value: 1, id }) },
    };
    channel.sendToQueue(queue, Buffer.from('{}'), { headers, contentType: 'text/plain', contentEncoding: 'gzip' });

    const first = await inbox.next();
    first.retry(100, 'mark');
    const copy = await inbox.next();
    const stored = messageFrom(JSON.parse(envelopeText(copy)), copy.body);

    const exactId = new Exact('1795292668348461057');
    for (const message of [first, copy, stored]) {
      expect(message.contentEncoding).toBe('gzip');
      expect(headersOf(message)).toEqual({
        id: exactId,
        round: -1795292668348461000,
        at: new Timestamp(1772359200),
        price: 19.99,
        refund: -19.99,
        ratio: 0.1,
        large: 1234567890123456800,
        bytes: '\\xfffe',
        text: 'é',
        nested: { list: [1, 'a', exactId], odd: { '!': 'long', value: 1, id: exactId } },
      });
    }
  });

  it('tells apart ids and headers whose text is not UTF-8', async () => {
    const { transport, queue, channel } = await open();
    const inbox = await listen(transport, queue);
    const { stream } = channel.connection as unknown as { stream: Socket };
    const write = stream.write.bind(stream);

    // amqplib can send no such text, so its bytes are swapped on their way out.
    for (const byte of ['\xfe', '\xff']) {
      vi.spyOn(stream, 'write').mockImplementation((chunk) =>
        write(Buffer.from(Buffer.from(chunk).toString('latin1').replaceAll('id~', `id${byte}`), 'latin1')),
      );
      channel.sendToQueue(queue, Buffer.from('{}'), { messageId: 'id~', correlationId: 'c', headers: { id: 'id~' } });
      await channel.waitForConfirms();
    }

    expect((await inbox.take(2)).map((message) => [message.id, headersOf(message).id])).toEqual([
      ['\\x6964fe', '\\x6964fe'],
      ['\\x6964ff', '\\x6964ff'],
    ]);
  });

  it('hands over what RabbitMQ has dropped once, and leaves its own copies their time to expire', async () => {
    const { transport, queue, channel } = await open();
    const spec = specOf(queue, { retentionMs: 600_000 });
    await transport.declare(spec);
    const released = { messageId: 'copy', expiration: 500_000, headers: { 'x-rowgate-reason': 'bad' } };
    channel.sendToQueue(`${queue}.dead`, Buffer.from('{}'), released);
    await untilDepth(transport, queue, 0, 1);
    channel.sendToQueue(queue, Buffer.from('{}'), { messageId: 'late', expiration: 1 });
    await untilDepth(transport, queue, 0, 2);

    const seen: DroppedMessage[] = [];
    const keep = async (messages: readonly DroppedMessage[]) => {
      seen.push(...messages);
      return [...messages];
    };
    for (const _ of [1, 2]) {
      await transport.collectDropped?.(spec, { keep, mayGoOn: async () => true });
      await untilDepth(transport, queue, 0, 2);
    }
    expect(seen).toMatchObject([{ id: 'late', routingKey: queue, reason: expect.stringContaining('expired') }]);

    const { properties } = await firstIn(channel, `${queue}.dead`);
    expect(properties).toMatchObject({ messageId: 'copy', headers: released.headers });
    expect(Number(properties.expiration)).toBeGreaterThan(300_000);
    expect(Number(properties.expiration)).toBeLessThan(500_000);
  });

  it('refuses a message for a queue that is missing or full', async () => {
    const { transport, queue, channel } = await open();
    await expect(send(transport, queue, ['a'])).rejects.toThrow(`there is no queue "${queue}"`);

    await channel.assertQueue(queue, { maxLength: 1, overflow: 'reject-publish' });
    await expect(send(transport, queue, ['a', 'b'])).rejects.toThrow('nacked');
  });

  it("gives a dead letter its reason and expiry, without the producer's user, expiration or CC", async () => {
    const { transport, queue, channel } = await open();
    await channel.assertQueue(`${queue}.other`);
    const inbox = await listen(transport, specOf(queue, { retentionMs: 90 * 86_400_000 }));
    const userId = new URL(serverUrl('rabbitmq')).username || 'guest';
    const options = { userId, expiration: 60_000, CC: `${queue}.other`, correlationId: 'c', headers: { tenant: 'a' } };
    channel.sendToQueue(queue, Buffer.from([0xff]), options);

    (await inbox.next()).dead('No such product');
    const { content, properties } = await firstIn(channel, `${queue}.dead`);
    expect(content).toEqual(Buffer.from([0xff]));
    expect(properties).toMatchObject({ userId: undefined, expiration: '7776000000', correlationId: 'c' });
    expect(properties.headers).toMatchObject({ tenant: 'a', 'x-rowgate-reason': 'No such product' });
    expect((await channel.checkQueue(`${queue}.other`)).messageCount).toBe(1);
  });

  it('retries a message again and again, whatever its x-death header says', async () => {
    const { transport, queue, channel } = await open();
    const inbox = await listen(transport, queue);
    const deaths = [queue, `${queue}.delay.100`].map((name) => ({ queue: name, reason: 'expired', count: 99 }));
    channel.sendToQueue(queue, Buffer.from('{}'), { headers: { 'x-death': deaths } });

    for (const mark of ['first', 'second']) (await inbox.next()).retry(100, mark);
    const { mark, headers } = await inbox.next();
    expect([mark, headers]).toEqual(['second', {}]);
  });

  it('refuses to publish headers over 64 KiB, and goes on publishing', async () => {
    const { transport, queue } = await open();
    const inbox = await listen(transport, queue);
    const headers = { big: 'x'.repeat(70_000) };

    await expect(transport.publish([messageTo(queue, 'big', { headers })])).rejects.toThrow();
    await send(transport, queue, ['small']);
    expect((await inbox.next()).id).toBe('small');
  });

  it('sends small frames without delay', async () => {
    const { transport, queue } = await open();
    const setNoDelay = vi.spyOn(Socket.prototype, 'setNoDelay');
    onTestFinished(() => setNoDelay.mockRestore());

    await transport.declare(specOf(queue));
    expect(new Set(setNoDelay.mock.calls.flat())).toEqual(new Set([true]));
  });

  it('confirms an acknowledgement, and takes that back if the link then fails', async () => {
    const { transport, queue } = await open();
    const link = await startProxy(serverUrl('rabbitmq'));
    const inbox = await listen(await connectTo(link.url), queue);
    onTestFinished(() => link.close());
    await send(transport, queue, ['a', 'b']);
    const [first, second] = await inbox.take(2);

    link.silence();
    expect(await second.checkLink()).toBe(false);
    link.restore();

    const heard: boolean[] = [];
    first.followAck((isConfirmed) => {
      heard.push(isConfirmed);
      link.cut();
    });
    first.ack();
    await until('the link is known to have failed', () => heard.length === 2);
    expect(heard).toEqual([true, false]);
    expect([await second.checkLink(), second.isLost]).toEqual([true, true]);
  });

  it('retries and buries a message whose headers leave no room for more', async () => {
    const { transport, queue } = await open();
    const inbox = await listen(transport, queue);
    const headers = { big: 'x'.repeat(65_500) };
    await transport.publish([messageTo(queue, 'a', { headers })]);

    const first = await inbox.next();
    first.retry(100, 'mark');
    const second = await inbox.next();
    const fields = Object.keys(receivedMessageOf({ fields: {}, properties: {} } as Message));
    const received = (delivery) => Object.fromEntries(fields.map((field) => [field, delivery[field]]));
    expect(received(second)).toEqual({ ...received(first), headers, mark: 'mark' });

    second.dead('bad');
    await untilDepth(transport, queue, 0, 1);
  });

  it('acknowledges the messages on both sides of one that is held, and not that one', async () => {
    const { transport, queue } = await open();
    const inbox = await listen(transport, queue);
    await send(transport, queue, numbered(5));
    const deliveries = await inbox.take(5);

    ackAll(deliveries.filter(({ id }) => id !== 'm3'));
    await inbox.consumer.close();
    await untilDepth(transport, queue, 1, 0);
    expect((await (await listen(transport, queue)).next()).id).toBe('m3');
  });

  it('keeps the original until its copy is confirmed', async () => {
    const { transport, queue, channel } = await open();
    await channel.assertQueue(`${queue}.dead`, { maxLength: 0, overflow: 'reject-publish' });
    const inbox = await listen(transport, queue, 1);
    await send(transport, queue, ['bad', 'next']);

    (await inbox.next()).dead('bad');
    await until('the refusal shows', () => !inbox.consumer.attached);
    expect(inbox.arrived).toEqual([]);

    await channel.deleteQueue(`${queue}.dead`);
    expect((await inbox.next()).id).toBe('next');
    await untilDepth(transport, queue, 0, 1);
    expect(inbox.consumer.attached).toBe(true);
  });

  it('subscribes again after RabbitMQ closes its channel, and settles nothing of the old one there', async () => {
    const { transport, queue, channel } = await open();
    const consuming = spyOnChannels('consume', channel);
    const inbox = await listen(transport, queue);
    await send(transport, queue, ['a']);
    const stale = await inbox.next();

    (consuming.mock.contexts[0] as Channel).ack({ fields: { deliveryTag: 999 } } as Message);
    expect(await inbox.next()).toMatchObject({ id: 'a', redelivered: true });

    stale.ack();
    await inbox.consumer.close();
    await untilDepth(transport, queue, 1, 0);
  });

  it('refuses to publish while it is blocked, but still acknowledges, and moves its dead letters afterwards', async () => {
    const { transport, queue, channel } = await open();
    const publishing = spyOnChannels('publish', channel);
    const inbox = await listen(transport, queue, 2);
    await send(transport, queue, ['bad', 'good', 'next']);
    const [bad, good] = await inbox.take(2);

    // A real alarm would block every other test's connections too.
    const connection = (publishing.mock.contexts.at(-1) as Channel).connection as unknown as EventEmitter;
    connection.emit('blocked', 'low on memory');
    await expect(send(transport, queue, ['refused'])).rejects.toThrow('blocking publishers (low on memory)');
    bad?.dead('bad');
    good?.ack();
    expect((await inbox.next()).id).toBe('next');
    expect(inbox.consumer.attached).toBe(false);

    connection.emit('unblocked');
    await untilDepth(transport, queue, 0, 1);
    await until('it is attached again', () => inbox.consumer.attached);
  });

  it('makes a deleted queue again, with its bindings', async () => {
    const { transport, queue, channel } = await open();
    const inbox = await listen(transport, specOf(queue, { bind: [{ exchange: queue, routingKey: '#' }] }));

    await channel.deleteQueue(queue);
    await until('the consumer notices', () => !inbox.consumer.attached);
    await until('it is attached again', () => inbox.consumer.attached);

    channel.publish(queue, 'any', Buffer.from('{}'), { messageId: 'after' });
    expect((await inbox.next()).id).toBe('after');
  });
});

describe('a delay queue', () => {
  it('never expires, and hands its messages back at least once', () => {
    const declared = delayQueue('q', 1000).arguments;

    expect(declared).not.toHaveProperty('x-expires');
    expect(declared).toMatchObject({
      'x-queue-type': 'quorum',
      'x-dead-letter-strategy': 'at-least-once',
      'x-overflow': 'reject-publish',
    });
  });

  it('is never early, at most a third late, and one of few', () => {
    const delays = Array.from({ length: 1101 }, (_, index) => 100 + 9 * index);
    const ttlOf = (delayMs: number) => delayQueue('q', delayMs).arguments['x-message-ttl'] as number;

    expect(delays.filter((delayMs) => ttlOf(delayMs) < delayMs || ttlOf(delayMs) > (delayMs * 4) / 3)).toEqual([]);
    expect(new Set(delays.map(ttlOf)).size).toBe(21);
    expect(delayQueue('q', 30_000).name).toBe('q.delay.30000');
  });
});
