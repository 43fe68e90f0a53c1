import type { Database } from '../../postgres/database.js';
import { Starts } from '../../store/starts.js';
import type { Entry } from './entry.js';

// A redelivered message runs once in a whole batch, once in a small one, and then alone, before it is taken for the
// cause of the crashes. Without the small one, two faults in a row would have a whole batch run one by one.
const SMALL_BATCH = 32;
const STARTS_IN_A_BATCH = 2;
const STARTS_ALONE = 3;

export const POISON =
  `A worker died or froze each of the ${STARTS_ALONE} times that this message ran alone. ` +
  'Look for a script or hook that ends the process, never yields or runs out of memory.';

/** One suspect runs at a time in the whole process, so that a crash is not blamed on another type's suspect. */
let loneRun: Promise<unknown> = Promise.resolve();

/** Finds the message that keeps killing workers, among the redelivered messages of one type. */
export class PoisonDetector {
  private readonly starts: Starts;
  private readonly counted = new WeakSet<Entry>();
  private readonly inSmallBatch = new WeakSet<Entry>();
  private readonly alone = new WeakSet<Entry>();

  constructor(db: Database, typeName: string) {
    this.starts = new Starts(db, typeName);
  }

  /** Marks the redelivered entries as started, and gives how many from the front may run together. */
  async admit(batch: readonly Entry[]): Promise<number> {
    const fresh = batch.filter((entry) => entry.incoming.redelivered && !this.counted.has(entry));

    if (fresh.length > 0) {
      const earlier = await this.starts.countBelow(keysOf(fresh), 1);
      for (const entry of fresh) {
        this.counted.add(entry);
        const count = earlier.get(entry.startKey);
        if (count) (count < STARTS_IN_A_BATCH ? this.inSmallBatch : this.alone).add(entry);
      }
    }

    const firstAlone = batch.findIndex((entry) => this.alone.has(entry));
    if (firstAlone === 0) return 1;
    return this.keepSmall(firstAlone < 0 ? batch : batch.slice(0, firstAlone));
  }

  /** Runs entries that were admitted together. A suspect whose starts are used up is refused first. */
  watch<Result>(batch: readonly Entry[], run: () => Promise<Result>): Promise<Result> {
    const entry = batch[0] as Entry;
    if (!this.alone.has(entry)) return run();

    const running = loneRun.then(async () => {
      const excess = (await this.starts.count(entry.startKey)) - STARTS_IN_A_BATCH - STARTS_ALONE;
      if (excess > 0) entry.refuse(POISON, excess === 1 ? 'read' : 'unread');
      return run();
    });
    loneRun = running.catch(() => {});
    return running;
  }

  /** Clears the start counts of entries that the worker has survived. */
  async forget(entries: readonly Entry[]): Promise<void> {
    const marked = entries.filter((entry) => this.counted.has(entry) && entry.incoming.redelivered);
    // A mark that stays costs a later redelivery one start, and is purged in time.
    await this.starts.forget(keysOf(marked)).catch(() => {});
  }

  /** Counts a start only for those that run now, so that a crash makes suspects of few. */
  private async keepSmall(batch: readonly Entry[]): Promise<number> {
    const doubtful = batch.filter((entry) => this.inSmallBatch.has(entry));
    if (doubtful.length > 0) await this.starts.countBelow(keysOf(doubtful.slice(0, SMALL_BATCH)), STARTS_IN_A_BATCH);

    const firstLeftOut = doubtful[SMALL_BATCH];
    return firstLeftOut ? batch.indexOf(firstLeftOut) : batch.length;
  }
}

function keysOf(entries: readonly Entry[]): string[] {
  return entries.map((entry) => entry.startKey);
}
