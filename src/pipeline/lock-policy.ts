import type { LockKey } from '../executor/lock-keys.js';
import type { LockScope } from '../executor/locks.js';
import type { Plan } from '../plan/plan.js';
import type { Database } from '../postgres/database.js';
import { hasOldWorkers } from '../store/workers.js';

/** How long one way of locking is kept to, once the other has gone badly. */
const SETTLED_MS = 5000;
/** Where more than this share of a sample of items misses a key at its first try, the keys are contended. */
const MOST_MISSED = 0.3;
const SAMPLE_ITEMS = 100;
/** A transaction may take the room for locks of this many connections, however busy or large the pool is. */
const LOCK_ROOM = { least: 2, most: 12 };
const OLD_WORKERS_CHECK_MS = 5000;
/** An item that has missed its keys this often queues for the table, so that it is not passed over for ever. */
const MISSES_BEFORE_QUEUEING = 8;

export interface LockChoice<Item> {
  readonly items: readonly Item[];
  readonly scope: LockScope;
  /** By item, where the scope is `keys`. */
  readonly keys?: readonly (readonly LockKey[])[];
  /** It could lock keys instead, and so does not wait long for its tables. */
  readonly hasChoice?: boolean;
}

/**
 * Decides whether a transaction locks keys or whole tables. Keys let others work beside it, but Postgres has room for
 * only some thousands of locks in all. A batch with too many keys takes its tables instead. It holds them only briefly,
 * since batches are sized by time.
 */
export class LockPolicy {
  /** Workers of release 0.1.0, which know nothing of locks on keys, may be at work. */
  private isExclusive = true;
  private lookedAt = Number.NEGATIVE_INFINITY;
  private readonly startedAt = performance.now();
  private keysUntil = 0;
  private tablesUntil = 0;
  private sample = { tried: 0, missed: 0 };
  private readonly misses = new WeakMap<object, number>();

  constructor(private readonly db: Database) {}

  /** No such worker can start on this release's schema, so once they are gone they stay gone. */
  async lookForOldWorkers(): Promise<void> {
    const now = performance.now();
    const isSettled = !this.isExclusive && this.lookedAt - this.startedAt > OLD_WORKERS_CHECK_MS;
    if (isSettled || now - this.lookedAt < OLD_WORKERS_CHECK_MS) return;

    this.isExclusive = await hasOldWorkers(this.db);
    this.lookedAt = now;
  }

  /** @param prefersKeys other transactions of the type are running on this worker, or this one may be slow */
  choose<Item extends object>(
    plan: Plan,
    items: readonly Item[],
    keysOf: ((item: Item) => readonly LockKey[] | undefined) | undefined,
    prefersKeys: boolean,
  ): LockChoice<Item> {
    if (this.isExclusive) return { items, scope: 'exclusive' };
    if (!keysOf || !plan.locks.some(({ keys }) => keys)) return { items, scope: 'tables' };

    const mustShare = this.mustShare(plan);
    const isPassedOver =
      (this.misses.get(items[0] as Item) ?? 0) % MISSES_BEFORE_QUEUEING === MISSES_BEFORE_QUEUEING - 1;
    const wholeTables: LockChoice<Item> = { items, scope: 'tables', hasChoice: true };
    if (this.queuesForTables(plan) || (!mustShare && isPassedOver)) return wholeTables;

    let room = this.budget(plan);
    const mayTakeTables = !mustShare && !prefersKeys;
    // The first item shows roughly how many keys each has, which saves telling those of a batch that cannot fit.
    const keysEach = () => Math.max(keysOf(items[0] as Item)?.length ?? 0, 1);
    if (mayTakeTables && items.length > 1 && items.length * keysEach() > room) return wholeTables;

    const keys: (readonly LockKey[])[] = [];
    for (const item of items) {
      const own = keysOf(item);
      room -= own?.length ?? Number.POSITIVE_INFINITY;
      if (!own || room < 0) break;
      keys.push(own);
    }

    if (keys.length === 0) return { items: items.slice(0, 1), scope: 'tables' };
    if (keys.length < items.length && mayTakeTables) return wholeTables;
    return { items: items.slice(0, keys.length), scope: 'keys', keys };
  }

  /** The keys are contended, so that its transactions take whole tables, one after another. */
  queuesForTables(plan: Plan): boolean {
    return performance.now() < this.tablesUntil && !this.mustShare(plan);
  }

  /**
   * Call it before `noteMissed`, and only for quick items. Slow ones gain more from running side by side, however few do,
   * than they lose by trying again.
   */
  judgeContention(tried: readonly object[], missed: readonly object[]): void {
    const { sample } = this;
    // An item that has missed a key once is likely to miss it again, which says nothing of the other keys.
    const countFirstTries = (items: readonly object[]) => items.filter((item) => !this.misses.has(item)).length;
    sample.tried += countFirstTries(tried);
    sample.missed += countFirstTries(missed);
    if (sample.tried < SAMPLE_ITEMS) return;

    if (sample.missed > sample.tried * MOST_MISSED) this.tablesUntil = performance.now() + SETTLED_MS;
    this.sample = { tried: 0, missed: 0 };
  }

  noteMissed(missed: readonly object[]): void {
    for (const item of missed) this.misses.set(item, (this.misses.get(item) ?? 0) + 1);
  }

  /** Somebody slow is using a table, so that waiting for it would hold up all who come later. */
  noteTableBusy(): void {
    this.keysUntil = performance.now() + SETTLED_MS;
  }

  private mustShare(plan: Plan): boolean {
    return plan.callsAmidSteps || performance.now() < this.keysUntil;
  }

  /** Postgres keeps room for some locks for each connection that it allows. Those of the idle part of the pool are free. */
  private budget({ locksPerConnection }: Plan): number {
    const { size, busy } = this.db.connections;
    return locksPerConnection * Math.max(LOCK_ROOM.least, Math.min(size, LOCK_ROOM.most) / busy);
  }
}
