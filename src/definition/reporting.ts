import { FormulaError } from '../formula/formula-error.js';
import { ValueError } from '../values/value.js';
import type { Place } from './document/place.js';
import { SqlTextError } from './sql-text.js';

/** Works on the text at a place. Undefined, and a problem there, where the work finds fault with the text. */
export function reporting<Result>(place: Place, work: () => Result, advice = ''): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof FormulaError || error instanceof SqlTextError || error instanceof ValueError)) throw error;

    const sentence = error.message.replace(/(?<![.?])$/, '.');
    place.report(`${sentence}${advice}`, 'offset' in error ? error.offset : undefined);
    return undefined;
  }
}
