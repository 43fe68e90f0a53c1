import type { RowInput, RowRun } from '../engine/row-run.js';

/** Rows that commit together: one row, or a whole job with `commit: message`. */
export interface Unit {
  /** Its job's place in the batch. */
  readonly job: number;
  readonly inputs: readonly RowInput[];
  /** Its rows, from the run that counts. */
  rows: RowRun[] | undefined;
  /** Its place in its transaction, and so how many microseconds its time lies after the transaction's. */
  place: number;
  /** It has to undo a statement or its own work, which a row in a group cannot. */
  needsSavepoints: boolean;
  /** Those before it must have finished before it starts. */
  startsGroup: boolean;
  /** Those before it must have committed, so that it sees a later time. */
  startsTransaction: boolean;
}
