import { setTimeout as sleep } from 'node:timers/promises';

import { BATCH_BYTES } from '../../store/messages/stored.js';
import type { Entry } from './entry.js';

const FILL_PAUSE_MS = 10;
const MOST_FILL_PAUSES = 8;

/** The messages of one type that this worker holds and has not run, in order. */
export class Backlog {
  private entries: Entry[] = [];
  private lent:
    | { readonly batch: readonly Entry[]; readonly first: Entry | undefined; readonly at: number }
    | undefined;

  constructor(private readonly batchBytes = BATCH_BYTES) {}

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  /** It holds nothing but messages that wait for a lock. */
  get isAtRest(): boolean {
    return this.entries.every(({ waitsForLock }) => waitsForLock);
  }

  /** It may be in the batch that is lent out. */
  get oldest(): Entry | undefined {
    return this.lent?.first ?? this.entries[0];
  }

  /** For how long it has had the first of its messages that a broker waits to hear of. */
  unsettledForMs(waitsForLock: boolean): number {
    const first = this.entries.find((entry) => entry.delivery && entry.waitsForLock === waitsForLock);
    return first ? performance.now() - first.receivedAt : 0;
  }

  /** How many of its messages a broker waits to hear of, with those that are lent out. */
  get deliveries(): number {
    const held = [...(this.lent?.batch ?? []), ...this.entries].flatMap(({ delivery }) => delivery ?? []);
    // After a broken link or a lapsed lock, a message is here once for each time that it was delivered.
    return new Set(held.filter(({ isLost }) => !isLost).map((delivery) => delivery.ticket ?? delivery)).size;
  }

  get lentForMs(): number {
    return this.lent ? performance.now() - this.lent.at : 0;
  }

  count(test: (entry: Entry) => boolean): number {
    return this.entries.reduce((count, entry) => count + Number(test(entry)), 0);
  }

  some(test: (entry: Entry) => boolean): boolean {
    return this.entries.some(test);
  }

  filter(test: (entry: Entry) => boolean): Entry[] {
    return this.entries.filter(test);
  }

  add(entry: Entry): void {
    this.entries.push(entry);
  }

  /** Waits briefly until it has this many, or until messages have begun to arrive and stopped again. */
  async fill(count: number): Promise<void> {
    const atFirst = this.entries.length;

    for (let pauses = 0; pauses < MOST_FILL_PAUSES && this.entries.length < count; pauses++) {
      const before = this.entries.length;
      await sleep(FILL_PAUSE_MS);
      if (this.entries.length === before && before > atFirst) return;
    }
  }

  putFirst(entries: readonly Entry[]): void {
    if (entries.length > 0) this.entries = entries.concat(this.entries);
  }

  /** They go behind the other stored messages. One that has waited here past its lease is replaced by its new copy. */
  addStored(entries: readonly Entry[]): void {
    const fresh = new Map(entries.map((entry) => [entry.startKey, entry]));
    const stored = this.entries.filter(({ delivery }) => !delivery).map((entry) => fresh.get(entry.startKey) ?? entry);
    this.entries = [...new Set([...stored, ...entries]), ...this.entries.filter(({ delivery }) => delivery)];
  }

  /**
   * Removes its deliveries, or else its stored messages, once the work on them has succeeded.
   * @param work may leave the last of them here, by cutting them off the array
   */
  async handOver(kind: 'delivery' | 'stored', work: (entries: Entry[]) => Promise<void>): Promise<void> {
    const entries = this.entries.filter((entry) => entry[kind]);
    await work(entries);

    const gone = new Set(entries);
    this.entries = this.entries.filter((entry) => !gone.has(entry));
  }

  /** Up to `limit` entries, fewer if their bodies are large, but one of any size. Those that wait for a lock are extra. */
  take(limit: number): Entry[] {
    return this.entries.splice(0, this.countNext(limit));
  }

  /** Lends out what `take` gives, if anything, and takes it back if the work fails. */
  async lend(limit: number, work: (batch: Entry[]) => Promise<void>): Promise<void> {
    const batch = this.take(limit);
    this.lent = { batch, first: batch[0], at: performance.now() };

    try {
      if (batch.length > 0) await work(batch);
    } catch (error) {
      this.putFirst(batch);
      throw error;
    } finally {
      this.lent = undefined;
    }
  }

  private countNext(limit: number): number {
    let end = 0;
    let count = 0;
    let bytes = 0;

    for (const entry of this.entries) {
      if (!entry.waitsForLock) {
        if (count === limit || (count > 0 && bytes + entry.bytes > this.batchBytes)) break;
        count += 1;
        bytes += entry.bytes;
      }
      end += 1;
    }
    return end;
  }
}
