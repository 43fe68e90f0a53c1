import type { MessageType } from '../../definition/message-type.js';
import { hashOf, type Incoming, type Job, prepareJob, refusedJob, storedJob } from '../../origins/messages/job.js';
import { unpackIfPossible } from '../../source/compression.js';
import { keyFor } from '../../store/messages/record-key.js';
import type { StoredMessage } from '../../store/messages/stored.js';
import type { Delivery } from '../../transports/transport.js';

/** A message that this worker holds. It is decoded only when its job is asked for, since that too can kill a worker. */
export class Entry {
  readonly incoming: Incoming;
  /** Undefined if it was taken from Postgres, and no broker waits to hear of it. */
  readonly delivery: Delivery | undefined;
  /** By `performance.now()`. */
  readonly receivedAt = performance.now();
  waitsForLock = false;
  private readonly stored: StoredMessage | undefined;
  private decoded: Job | undefined;
  private knownStartKey: string | undefined;
  private unpackedBytes: number | undefined;

  constructor(
    private readonly type: MessageType,
    from: Delivery | StoredMessage,
  ) {
    this.stored = 'incoming' in from ? from : undefined;
    this.delivery = 'incoming' in from ? undefined : from;
    this.incoming = 'incoming' in from ? from.incoming : from;
  }

  get job(): Job {
    return this.decode();
  }

  /** The size of its body once unpacked, which is what decoding it will cost. */
  get bytes(): number {
    const { body, contentEncoding } = this.incoming;
    this.unpackedBytes ??= unpackIfPossible(this.type.source.limits, body, contentEncoding).length;
    return this.unpackedBytes;
  }

  /** By its producer's timestamp where it has one. A message from Postgres may have been dead for most of that time. */
  get waitedMs(): number {
    const sentAt = this.delivery?.timestampMs;
    return Math.max(performance.now() - this.receivedAt, sentAt ? Date.now() - sentAt : 0);
  }

  /** Names it in the count of starts, without decoding it. */
  get startKey(): string {
    const { id, body } = this.incoming;
    this.knownStartKey ??= this.stored?.key ?? keyFor(id ?? '', hashOf(body));
    return this.knownStartKey;
  }

  decode(): Job {
    this.decoded ??= this.asHeld(prepareJob(this.type, this.incoming));
    return this.decoded;
  }

  /** Makes it a dead letter when it is run. `unread` skips decoding, so the broker's id is used, not the type's formula. */
  refuse(reason: string, how: 'read' | 'unread'): void {
    this.decoded = how === 'read' ? { ...this.job, refusal: reason } : this.asHeld(refusedJob(this.incoming, reason));
  }

  private asHeld(job: Job): Job {
    return this.stored ? storedJob(this.type, this.stored, job) : job;
  }
}

/** A redelivered message may be what killed a worker, so it waits until its start has been counted. */
export function decodeEarly(entries: readonly Entry[]): void {
  for (const entry of entries) if (!entry.incoming.redelivered) entry.decode();
}
