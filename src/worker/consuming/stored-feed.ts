import type { MessageType } from '../../definition/message-type.js';
import type { JobOrder } from '../../origins/messages/type-runner.js';
import { limitIdleTime } from '../../postgres/idle-limit.js';
import {
  asTaken,
  isFullBatch,
  releaseStored,
  type StoredMessage,
  takePeeked,
  takeStored,
} from '../../store/messages/stored.js';
import type { WorkerContext } from '../context.js';
import { Bypass } from './bypass.js';
import { Entry } from './entry.js';

/** Messages that have been held for longer could lose their leases, and be fetched again from behind later ones. */
const QUICK_MS = 1000;

/** Hands a lane the messages of its type that wait in Postgres. */
export class StoredFeed {
  /** Some may be due. */
  hasMore = false;
  /** Some that it has yet to hand over may be older than the deliveries that the lane holds. */
  hasOlder = false;
  private ahead: Promise<Entry[]> | undefined;
  /** Those of a take that may have committed though it failed. Left to their leases, they would lose their places. */
  private unconfirmed: readonly StoredMessage[] = [];
  private wasFull = false;
  private bypass: Bypass | undefined;

  constructor(
    private readonly type: MessageType,
    private readonly context: WorkerContext,
  ) {}

  /** Undefined unless the lane last asked for `nextPast`. */
  get bypassState(): Bypass['state'] | undefined {
    return this.bypass?.state;
  }

  async next(): Promise<Entry[]> {
    this.bypass = undefined;
    let entries = await this.fetchedAhead();
    if (entries.length === 0) {
      entries = await this.take();
      this.hasOlder = isFullBatch(entries, this.context.batchSize);
    }

    this.hasMore = entries.length > 0;
    this.wasFull = entries.length >= this.context.batchSize;
    return entries;
  }

  /** For a lane that is full of these messages, which wait for locks: the next that need none of their rows. */
  async nextPast(waiting: readonly Entry[], order: JobOrder): Promise<Entry[]> {
    this.wasFull = false;
    const entries = await this.fetchedAhead();
    if (!this.bypass?.holdsFor(waiting, order)) this.bypass = new Bypass(this.type, this.context, order);
    if (entries.length > 0) return entries;

    const free = await this.bypass.next(waiting);
    if (free.length === 0) return [];

    this.unconfirmed = free.map(asTaken);
    return this.confirm(await takePeeked(this.context.db, this.type.name, free));
  }

  /** The lane has put some of its messages in Postgres. */
  noteStored(): void {
    this.hasMore = true;
    this.hasOlder = true;
  }

  /** Puts those of the entries that it has handed over back in their place, with all that it has fetched ahead. */
  async giveBack(entries: readonly Entry[]): Promise<void> {
    const held = [...entries, ...((await this.ahead) ?? [])].flatMap(({ stored }) => stored ?? []);
    const taken = [...held, ...this.unconfirmed];
    if (taken.length > 0) await releaseStored(this.context.db, this.type.name, taken);
    this.ahead = undefined;
    this.unconfirmed = [];
    if (taken.length === 0) return;

    this.bypass = undefined;
    this.noteStored();
  }

  /** Call it as a batch begins, so that the next is there when it ends. A fault will show again in `next`. */
  getAhead(batch: readonly Entry[]): void {
    const since = performance.now() - QUICK_MS;
    const isFresh = batch.every(({ receivedAt }) => receivedAt >= since);
    if (this.wasFull && isFresh && this.unconfirmed.length === 0) this.ahead ??= this.take().catch(() => []);
  }

  private async fetchedAhead(): Promise<Entry[]> {
    const entries = (await this.ahead) ?? [];
    this.ahead = undefined;
    if (this.unconfirmed.length > 0) await this.giveBack([]);
    return entries;
  }

  private async take(): Promise<Entry[]> {
    const { db, batchSize } = this.context;

    // In a transaction, so that it knows which messages they are before they are taken for good.
    await db.transaction(async (transaction) => {
      await limitIdleTime(transaction);
      this.unconfirmed = await takeStored(db, this.type.name, batchSize, transaction);
    });
    return this.confirm(this.unconfirmed);
  }

  private confirm(taken: readonly StoredMessage[]): Entry[] {
    this.unconfirmed = [];
    return taken.map((stored) => new Entry(this.type, stored));
  }
}
