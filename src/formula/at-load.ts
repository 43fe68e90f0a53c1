import { ValueError } from '../values/value.js';
import { FormulaError } from './formula-error.js';

/** Works on something written out in a formula, whose faults are therefore the formula's and not a message's. */
export function atLoad<Result>(offset: number, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof ValueError ? new FormulaError(error.message, offset) : error;
  }
}
