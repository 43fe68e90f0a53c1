import type { RowInput, RowRun } from '../engine/row-run.js';

/** Rows that commit together: one row, or a whole job with `commit: message`. */
export interface Unit {
  /** Its job's place in the batch. */
  readonly job: number;
  readonly inputs: readonly RowInput[];
  /** Its rows, from the run that counts. */
  rows: RowRun[] | undefined;
  /** It ran into something that only `runCarefully` can do. */
  needsCare: boolean;
  /** Those before it must have finished before it starts. */
  startsGroup: boolean;
}
