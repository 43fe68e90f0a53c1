import { ValueError } from '../values/value.js';

/** A formula that cannot be compiled. */
export class FormulaError extends Error {
  override readonly name: string = 'FormulaError';

  /** @param offset where in the formula's text, from 0 */
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

/** Works on something written out in a formula, whose faults are therefore the formula's and not a message's. */
export function atLoad<Result>(offset: number, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof ValueError ? new FormulaError(error.message, offset) : error;
  }
}
