import type { Step } from '../definition/step.js';
import type { RowRun } from '../engine/row-run.js';
import type { Outcome } from '../formula/formula.js';
import type { Settlement } from '../origins/messages/settlement.js';
import type { LockWait } from '../pipeline/lock-watch.js';
import { Buckets } from './family.js';

export const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];
const MESSAGES = [1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 5000];

export type StatusCounts = Record<Exclude<Settlement['kind'], 'postponed'>, number>;

/** What one worker has done for one type since it started. The metrics and the console's rates both read it. */
export class Meter {
  readonly statuses: StatusCounts = { succeeded: 0, retry: 0, dead: 0, duplicate: 0, stored: 0, disabled: 0 };
  /** By step slot. */
  readonly steps: { readonly name: string; readonly outcomes: Record<Outcome, number> }[] = [];
  rejectedRows = 0;
  /** When its last batch began, by `performance.now()`. */
  ranAt = Number.NEGATIVE_INFINITY;
  /** The messages that its last batch left waiting for a lock. */
  waitingForLocks = 0;
  lockWait: () => LockWait | undefined = () => undefined;
  /** For a queue's messages that belong to no type: how many were dropped as its settings ask. */
  ignored = 0;
  readonly latency = new Buckets(SECONDS);
  readonly batchSeconds = new Buckets(SECONDS);
  readonly batchSize = new Buckets(MESSAGES);

  constructor(steps: readonly Step[]) {
    for (const { slot, name } of steps) this.steps[slot] = { name, outcomes: { failure: 0, zero: 0, one: 0, many: 0 } };
  }

  /** The times are by `performance.now()`. */
  countBatch(batch: readonly { receivedAt: number }[], settlements: readonly Settlement[], startedAt: number): void {
    const now = performance.now();
    let size = 0;
    this.waitingForLocks = 0;

    batch.forEach(({ receivedAt }, index) => {
      const settlement = settlements[index] as Settlement;
      const { kind } = settlement;
      if (kind === 'postponed' && settlement.waitMs !== undefined) this.waitingForLocks++;
      if (kind === 'postponed') return;

      size++;
      this.statuses[kind]++;
      this.latency.add((now - receivedAt) / 1000);
    });

    if (size === 0) return;
    this.batchSize.add(size);
    this.batchSeconds.add((now - startedAt) / 1000);
  }

  countRows(jobs: readonly RowRun[][]): void {
    for (const rows of jobs) {
      for (const row of rows) {
        if (row.rejected) this.rejectedRows++;
        for (const { step, state } of row.trail) {
          const counted = this.steps[step.slot];
          if (counted) countOutcome(counted.outcomes, state.outcome);
        }
      }
    }
  }
}

/** The usual two are named, because a computed key is several times slower, and this runs for every step of every row. */
function countOutcome(counts: Record<Outcome, number>, outcome: Outcome): void {
  if (outcome === 'one') counts.one++;
  else if (outcome === 'zero') counts.zero++;
  else counts[outcome]++;
}
