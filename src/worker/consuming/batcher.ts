import { YoungGeneration } from '../../pipeline/garbage.js';
import type { Backlog } from './backlog.js';
import { type Entry, isReadyStored } from './entry.js';

/** `stored` ends before the first delivery, which must not overtake the messages that are still in Postgres. */
export type BatchKind = 'usual' | 'large' | 'stored';

/** Cuts a lane's backlog into batches. The pipeline may part one further, into transactions. */
export class Batcher {
  private readonly young = new YoungGeneration();
  /** The size of the last batch, without the messages that were waiting for a lock. */
  private lastSize = 0;

  /** @param largeBatch as a multiple of `batchSize` */
  constructor(
    private readonly backlog: Backlog,
    private readonly batchSize: number,
    private readonly largeBatch: number,
  ) {}

  /** @param work may put the end of its batch back, by cutting it off the array */
  async lendNext(kind: BatchKind, work: (batch: Entry[]) => Promise<void>): Promise<void> {
    const limit = this.limitOf(kind);
    // The last batch held all that the broker would hand over, so the next is only now on its way.
    if (this.lastSize > this.batchSize) await this.backlog.fill(limit);

    const startedAt = performance.now();
    this.lastSize = 0;
    await this.backlog.lend(limit, async (batch) => {
      const ready = batch.filter(({ waitsForLock }) => !waitsForLock).length;
      await work(batch);
      this.lastSize = Math.min(ready, batch.length);
    });
    await this.young.collectAfterBatch(this.lastSize, startedAt);
  }

  private limitOf(kind: BatchKind): number {
    if (kind === 'stored') return this.backlog.count(isReadyStored);
    return kind === 'large' ? this.batchSize * this.largeBatch : Math.min(this.batchSize, this.young.fitting);
  }
}
