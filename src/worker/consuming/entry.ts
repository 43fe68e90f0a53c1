import type { MessageType } from '../../definition/message-type.js';
import { hashOf, type Incoming, type Job, prepareJob, refusedJob, storedJob } from '../../origins/messages/job.js';
import { unpackIfPossible } from '../../source/compression.js';
import { keyFor } from '../../store/messages/record-key.js';
import { BATCH_BYTES, type StoredMessage } from '../../store/messages/stored.js';
import type { Delivery } from '../../transports/transport.js';

/** A message that this worker holds. It is not decoded before its job is asked for, since that too can kill a worker. */
export class Entry {
  readonly incoming: Incoming;
  /** Undefined if it was taken from Postgres, and no broker waits to hear of it. */
  readonly delivery: Delivery | undefined;
  readonly stored: StoredMessage | undefined;
  /** By `performance.now()`. */
  readonly receivedAt = performance.now();
  waitsForLock = false;
  private knownJob: Job | undefined;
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
    this.knownJob ??= this.asHeld(this.newJob());
    return this.knownJob;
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

  /** Call it once the message is settled. Having waited, an entry is among V8's old objects, and would keep its rows alive. */
  forgetJob(): void {
    this.knownJob = undefined;
  }

  /** Makes it a dead letter when it is run. `unread` skips decoding, so the broker's id is used, not the type's formula. */
  refuse(reason: string, how: 'read' | 'unread'): void {
    this.knownJob = how === 'read' ? { ...this.job, refusal: reason } : this.asHeld(refusedJob(this.incoming, reason));
  }

  private newJob(): Job {
    const job = prepareJob(this.type, this.incoming);
    // No transaction must stand idle while the user's decoder runs, or while a very large body is read.
    if (this.type.source.decoder || this.bytes > BATCH_BYTES) job.decoded.decodeNow?.();
    return job;
  }

  private asHeld(job: Job): Job {
    return this.stored ? storedJob(this.type, this.stored, job) : job;
  }
}

/** It was taken from Postgres, and waits for no lock. */
export function isReadyStored({ delivery, waitsForLock }: Entry): boolean {
  return !delivery && !waitsForLock;
}
