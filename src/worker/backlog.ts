import type { MessageType } from '../definition/message-type.js';
import { type Job, prepareJob } from '../jobs/job.js';
import type { Delivery } from '../transports/transport.js';

const BATCH_BYTES = 16 * 1024 * 1024;

/** A job with no delivery was taken from Postgres, and no broker waits to hear of it. */
export interface Entry {
  readonly job: Job;
  readonly delivery: Delivery | undefined;
}

/** The messages of one type that this worker holds and has not run, in order. */
export class Backlog {
  #decoded: Entry[] = [];
  #decodedBytes = 0;
  /** Decoded bodies take several times their size, so only the next batch's worth is decoded ahead. */
  #undecoded: Delivery[] = [];

  constructor(private readonly type: MessageType) {}

  get isEmpty(): boolean {
    return this.#decoded.length === 0 && this.#undecoded.length === 0;
  }

  get startsWithStored(): boolean {
    return this.#decoded.length > 0 && this.#decoded[0]?.delivery === undefined;
  }

  add(delivery: Delivery): void {
    if (this.#undecoded.length > 0 || this.#decodedBytes >= BATCH_BYTES) this.#undecoded.push(delivery);
    else this.#decode(delivery);
  }

  putFirst(entries: readonly Entry[]): void {
    this.#decoded = entries.concat(this.#decoded);
    for (const entry of entries) this.#decodedBytes += bytesOf(entry);
  }

  /** Up to `limit` entries, fewer if their bodies are large, but one of any size. */
  take(limit: number): Entry[] {
    while (this.#undecoded.length > 0 && this.#decodedBytes < BATCH_BYTES) {
      this.#decode(this.#undecoded.shift() as Delivery);
    }

    let count = 0;
    let bytes = 0;
    for (const entry of this.#decoded) {
      if (count === limit || (count > 0 && bytes + bytesOf(entry) > BATCH_BYTES)) break;
      count += 1;
      bytes += bytesOf(entry);
    }

    this.#decodedBytes -= bytes;
    return this.#decoded.splice(0, count);
  }

  #decode(delivery: Delivery): void {
    this.#decoded.push({ job: prepareJob(this.type, delivery), delivery });
    this.#decodedBytes += delivery.body.length;
  }
}

function bytesOf(entry: Entry): number {
  return entry.job.incoming.body.length;
}
