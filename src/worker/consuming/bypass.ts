import type { MessageType } from '../../definition/message-type.js';
import type { OrderKeys } from '../../origins/messages/scheduler.js';
import type { JobOrder } from '../../origins/messages/type-runner.js';
import { type DuePlace, peekStored, takeStored } from '../../store/messages/stored.js';
import type { WorkerContext } from '../context.js';
import { Entry } from './entry.js';

/** Remembering this many takes about 50 MiB. */
const MOST_KEYS = 1_000_000;

type OrderKey = NonNullable<OrderKeys>[number];

/**
 * For a lane that can hold no more messages that wait for a lock. It reads on through those in Postgres, takes the ones
 * that need none of the same rows, and leaves the rest in their places.
 */
export class Bypass {
  /** `closed` once it has left a message that no other may overtake. */
  state: 'reading' | 'caughtUp' | 'closed' = 'reading';
  private place: DuePlace | undefined;
  /** Of the messages that it has left. */
  private readonly keys = new Set<OrderKey>();
  /** The lane's messages for which it has left others. */
  private readonly blockers = new Set<Entry>();

  constructor(
    private readonly type: MessageType,
    private readonly context: WorkerContext,
    private readonly order: JobOrder,
  ) {}

  /** False once a message that it has left may be free to run. */
  holdsFor(waiting: readonly Entry[], { plan }: JobOrder): boolean {
    return (
      plan === this.order.plan && waiting.filter((entry) => this.blockers.has(entry)).length === this.blockers.size
    );
  }

  /** Reads one batch further, and gives those that may overtake all that waits. */
  async next(waiting: readonly Entry[]): Promise<Entry[]> {
    const holders = this.holdersAmong(waiting);
    if (this.state === 'closed') return [];

    const { db, batchSize } = this.context;
    const seen = await peekStored(db, this.type.name, batchSize, this.place);
    this.state = seen.length > 0 ? 'reading' : 'caughtUp';

    const free = seen.filter((stored) => this.admits(new Entry(this.type, stored), holders));
    const taken = free.length > 0 ? await takeStored(db, this.type.name, batchSize, free) : [];

    // Key queues behind the first few may have left no room for the rest, which are then read again.
    const isCutShort = taken.length > 0 && !taken.some(({ key }) => key === free.at(-1)?.key);
    const last = seen.at(-1);
    if (last && !isCutShort) this.place = { dueAt: last.dueAt, key: last.key };
    return taken.map((stored) => new Entry(this.type, stored));
  }

  /** The last of them with each key. */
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

  private admits({ job }: Entry, holders: ReadonlyMap<OrderKey, Entry>): boolean {
    const keys = this.order.keysOf(job);
    if (!keys || this.keys.size > MOST_KEYS) this.state = 'closed';
    if (!keys || this.state === 'closed') return false;
    if (!keys.some((key) => holders.has(key) || this.keys.has(key))) return true;

    for (const key of keys) {
      const holder = holders.get(key);
      if (holder) this.blockers.add(holder);
      // No other stored message has the key of its record.
      if (key !== job.key) this.keys.add(key);
    }
    return false;
  }
}
