import type { Channel, GetMessage } from 'amqplib';
import { attempt, type DroppedKeeper, MOST_HELD_BYTES, type QueueSpec } from '../transport.js';
import type { RabbitConnection } from './connection.js';
import { deadCopy, isDeadCopy, receiveDropped, renewedDeadCopy } from './envelope.js';
import type { Publication } from './publisher.js';
import type { RabbitBroker } from './rabbit-consumer.js';
import { deadQueue } from './topology.js';

const BATCH_SIZE = 100;

/**
 * Goes once through QUEUE.dead, where what RabbitMQ has dropped lies among Rowgate's own copies. A queue shows only its
 * head, so each copy is moved to the tail. Giving it back in place would count against a policy's delivery limit.
 */
export async function sweepDeadQueue(
  connection: RabbitConnection,
  { publisher, topology }: RabbitBroker,
  queue: QueueSpec,
  keeper: DroppedKeeper,
): Promise<void> {
  const { name } = deadQueue(queue.name);

  async function putAtTail(copies: readonly Publication[]): Promise<void> {
    // With a priority, a copy would come round again ahead of messages that have not been seen.
    const plain = copies.map((copy) => ({ ...copy, options: { ...copy.options, priority: undefined } }));
    if (plain.length > 0) await publisher.send('', plain);
  }

  async function sweep(channel: Channel, batch: readonly GetMessage[]): Promise<void> {
    const dropped = new Map(batch.filter((each) => !isDeadCopy(each)).map((each) => [receiveDropped(each), each]));
    const kept = dropped.size > 0 ? await keeper.keep([...dropped.keys()]) : [];
    // Postgres has them now. One with no id would be recorded again if a refused copy left it in the queue.
    for (const message of dropped.values()) channel.ack(message);

    await putAtTail([
      ...batch.filter(isDeadCopy).map((message) => renewedDeadCopy(message, name)),
      ...kept.map((each) => deadCopy(dropped.get(each) as GetMessage, name, each.reason, queue.retentionMs, each)),
    ]);
    channel.ackAll();
  }

  await topology.ensure(topology.companionQueue(queue, deadQueue(queue.name)));
  const found = await attempt(`count the queue "${name}"`, () => topology.count(name));
  // Even an empty queue is read once, so that a missing permission shows.
  let left = Math.max(1, found);

  await connection.withChannel(async (channel) => {
    while (left > 0 && (await keeper.mayGoOn())) {
      const batch = await take(channel, name, Math.min(left, BATCH_SIZE));
      if (batch.length === 0) return;

      await sweep(channel, batch);
      left -= batch.length;
    }
  });
}

async function take(channel: Channel, queue: string, limit: number): Promise<GetMessage[]> {
  const messages: GetMessage[] = [];

  for (let bytes = 0; messages.length < limit && bytes < MOST_HELD_BYTES; ) {
    const message = await attempt(`read the queue "${queue}"`, () => channel.get(queue));
    if (!message) break;

    messages.push(message);
    bytes += message.content.length;
  }
  return messages;
}
