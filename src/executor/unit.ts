import type { RowInput } from '../engine/row-run.js';

/** Rows that commit together: one row, or a whole job with `commit: message`. */
export interface Unit {
  /** Its job's place in the batch. */
  readonly job: number;
  readonly inputs: readonly RowInput[];
  /** Its place in its transaction, and so how many microseconds its time lies after the transaction's. */
  place: number;
  /** It has to undo a statement or its own work, which a row in a group cannot. */
  needsSavepoints: boolean;
  /** Those before it must have finished before it starts. */
  startsGroup: boolean;
  /** Those before it must have committed, so that it sees a later time. */
  startsTransaction: boolean;
}

export function unitOf(job: number, inputs: readonly RowInput[], needsSavepoints: boolean): Unit {
  return { job, inputs, place: 0, needsSavepoints, startsGroup: false, startsTransaction: false };
}
