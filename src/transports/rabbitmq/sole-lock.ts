import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel } from 'amqplib';

/** The lock goes when its channel closes, a moment before the queue has taken back that channel's deliveries. */
const HANDOVER_MS = 250;

/** RabbitMQ's answers when another connection, or another channel of this one, has the lock. */
const IS_TAKEN = /RESOURCE.LOCKED|in exclusive use/;

/**
 * Makes a channel the only one of Rowgate's that may consume from a queue, until it closes. False, with the channel
 * closed, if another has that right. Quorum queues have no exclusive consumers, so the lock is a queue of its own.
 */
export async function lockQueue(channel: Channel, queue: string): Promise<boolean> {
  const lock = `${queue}.lock`;
  const closeIfDeleted = (message: unknown) => {
    if (message === null) channel.close().catch(() => {});
  };

  try {
    await channel.assertQueue(lock, { exclusive: true, autoDelete: true, durable: false });
    await channel.consume(lock, closeIfDeleted, { exclusive: true, noAck: true });
  } catch (error) {
    if (IS_TAKEN.test((error as Error).message)) return false;
    throw error;
  }

  await sleep(HANDOVER_MS);
  return true;
}
