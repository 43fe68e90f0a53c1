// How many messages a worker holds for a queue.
import type { MessageType } from '../../definition/message-type.js';
import { BATCH_BYTES } from '../../store/messages/stored.js';

/** One that runs, and one that arrives meanwhile. A third would wait long enough to reach V8's old generation. */
export const BATCHES_HELD = 2;

/** Of messages from Postgres, those that wait for a lock included. */
export const STORED_BATCHES_HELD = 3;

/** With those that were let past the waiting ones, and then met a lock of their own. */
export const MOST_STORED_BATCHES_HELD = 6;

/**
 * RabbitMQ keeps an ordered queue's order across two crashes only if each consumer can take all that the one before it
 * left unacknowledged. So it is the same for all, whatever their settings or their release.
 */
export const ORDERED_PREFETCH = 3000;

const LARGE_BATCH = 3;
/** Each tenant has transactions of its own, which fill up only if they can draw on many messages. */
const LARGE_BATCH_FOR_TENANTS = 10;

/** As a multiple of the batch size. */
export function largeBatchOf({ tenancy }: MessageType): number {
  return tenancy ? LARGE_BATCH_FOR_TENANTS : LARGE_BATCH;
}

export function batchBytesOf(type: MessageType): number {
  return (BATCH_BYTES * largeBatchOf(type)) / LARGE_BATCH;
}
