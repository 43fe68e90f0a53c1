import type { StepState } from '../formula/formula.js';
import { ValueError, type ValueObject } from '../values/value.js';
import type { StepPublication, Violation } from './row-run.js';

/** What came of one step. */
export interface Performed {
  readonly state: StepState;
  readonly wrote: boolean;
  readonly publication?: StepPublication | undefined;
}

/** A statement that one of the table's constraints refused. */
export class ConstraintBroken extends ValueError {
  constructor(
    message: string,
    code: string,
    readonly check: NonNullable<Violation['check']>,
  ) {
    super(message, code);
  }
}

export function succeeded(
  rows: readonly ValueObject[],
  rowCount: number,
  matched = rowCount,
  inserted = false,
): StepState {
  const outcome = rowCount === 0 ? 'zero' : rowCount === 1 ? 'one' : 'many';
  return { outcome, rows, rowCount, matched, inserted };
}

export function failed(cause: ValueError, message = cause.message): StepState {
  const check = cause instanceof ConstraintBroken ? cause.check : undefined;
  const error: Violation = { code: cause.code, message, check };
  return { outcome: 'failure', rows: [], rowCount: 0, matched: 0, inserted: false, error };
}
