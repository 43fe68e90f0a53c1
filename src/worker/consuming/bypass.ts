import type { MessageType } from '../../definition/message-type.js';
import type { OrderKeys } from '../../origins/messages/scheduler.js';
import type { JobOrder } from '../../origins/messages/type-runner.js';
import { type DueMessage, type DuePlace, isFullBatch, peekStored } from '../../store/messages/stored.js';
import type { WorkerContext } from '../context.js';
import { Entry } from './entry.js';

/** Bounds the memory that it takes to know what the skipped messages need. */
const MOST_KEYS = 1_000_000;

// Another worker may put messages back among the skipped ones. So a bypass ends, and a new one reads from the start:
// after this long, or after this many times as long as the reading took, whichever is later.
const SHORTEST_LIFE_MS = 3000;
const LIFE_FACTOR = 20;

type OrderKey = NonNullable<OrderKeys>[number];

/**
 * For a lane that can hold no more messages that wait for a lock. It reads on through those in Postgres, picks the ones
 * that need none of the same rows, and skips the rest, which keep their places.
 */
export class Bypass {
  /** `closed` once it has skipped a message that no other may overtake. */
  state: 'reading' | 'caughtUp' | 'closed' = 'reading';
  private place: DuePlace | undefined;
  private readonly skippedKeys = new Set<OrderKey>();
  /** The lane's messages behind which it has skipped others. */
  private readonly blockers = new Set<Entry>();
  /** How long it took to reach the end for the first time, and when that was. */
  private readMs = 0;
  private readAt: number | undefined;

  constructor(
    private readonly type: MessageType,
    private readonly context: WorkerContext,
    private readonly order: JobOrder,
  ) {}

  /** False once it is time to read the skipped messages again, which is no sooner than the reading took. */
  holdsFor(waiting: readonly Entry[], { plan }: JobOrder): boolean {
    const now = performance.now();
    if (this.state === 'closed') this.readAt ??= now;

    const hasLostBlocker = waiting.filter((entry) => this.blockers.has(entry)).length < this.blockers.size;
    const lifeMs = hasLostBlocker ? this.readMs : Math.max(this.readMs * LIFE_FACTOR, SHORTEST_LIFE_MS);
    return plan === this.order.plan && now - (this.readAt ?? now) <= lifeMs;
  }

  /** Reads one batch further, and gives those that may overtake all that waits. */
  async next(waiting: readonly Entry[]): Promise<DueMessage[]> {
    const holders = this.holdersAmong(waiting);
    if (this.state === 'closed') return [];

    const { db, batchSize } = this.context;
    const startedAt = performance.now();
    const seen = await peekStored(db, this.type.name, batchSize, this.place);
    this.state = seen.length > 0 ? 'reading' : 'caughtUp';

    const free = seen.filter((message) => this.admits(message, holders));

    this.place = seen.at(-1) ?? this.place;
    if (this.readAt === undefined) this.readMs += performance.now() - startedAt;
    if (!isFullBatch(seen, batchSize)) this.readAt ??= performance.now();
    return free;
  }

  /** For each key, the last waiting message that has it. */
  private holdersAmong(waiting: readonly Entry[]): Map<OrderKey, Entry> {
    const holders = new Map<OrderKey, Entry>();

    for (const entry of waiting) {
      const keys = this.order.keysOf(entry.job);
      for (const key of keys ?? []) holders.set(key, entry);
      if (keys) continue;

      this.blockers.add(entry);
      this.state = 'closed';
    }
    return holders;
  }

  private admits(message: DueMessage, holders: ReadonlyMap<OrderKey, Entry>): boolean {
    // One that the lane holds is due again once its lease has run out.
    if (this.state === 'closed' || holders.has(message.key)) return false;
    // Any message may overtake a replay. Reading one may kill the worker, which only the lane would find out.
    if (message.isReplay) return false;

    const keys = this.order.keysOf(new Entry(this.type, message).job);
    if (keys && !keys.some((key) => holders.has(key) || this.skippedKeys.has(key))) return true;

    for (const key of keys ?? []) {
      const holder = holders.get(key);
      if (holder) this.blockers.add(holder);
      // No other stored message has the key of its record.
      if (key !== message.key) this.skippedKeys.add(key);
    }
    if (!keys || this.skippedKeys.size > MOST_KEYS) this.state = 'closed';
    return false;
  }
}
