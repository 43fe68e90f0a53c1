import { isObject } from '../values/kinds.js';
import { didYouMean } from '../values/nearest.js';
import { ValueError } from '../values/value.js';
import type { Compiled, Evaluate } from './compiled.js';

/** The columns of an `sql` step are known only once it has run. A name that is not among them must not pass for NULL. */
export function requireColumn(column: Compiled, name: string, row: Evaluate, owner: string): Compiled {
  const { evaluate, isPresent } = column;

  return {
    ...column,
    evaluate(scope) {
      const value = evaluate(scope);
      const found = value === null && !isPresent?.(scope) ? row(scope) : null;
      if (!isObject(found)) return value;

      throw new ValueError(`${owner} has no column "${name}".${didYouMean(name, Object.keys(found))}`, '42703');
    },
  };
}
