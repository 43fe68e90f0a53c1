import type { Step } from '../definition/step.js';
import type { SourceRow } from '../source/source-row.js';
import type { Refuser } from './batched/precheck.js';
import type { ViolationQuery } from './batched/violation-query.js';

/** What recent transactions of one plan have shown. */
export class History {
  /** The memory that the reads of one row took. */
  bytesPerUnit = 0;
  /** The steps that the last row to run by itself took. */
  lastPath: readonly Step[] = [];
  /** The keys that the last batches looked up. Their rows are probably there by now. */
  readonly recentKeys = new Set<string>();
  /** Rows whose statement has failed once, which may have been a lost race. */
  readonly failedOnce = new WeakSet<SourceRow>();
  /** When each step last failed in a shared statement. */
  readonly failedAt = new Map<Step, number>();
  /** These two by step slot and constraint. */
  readonly refusers = new Map<string, Refuser>();
  readonly violationQueries = new Map<string, ViolationQuery | undefined>();
}
