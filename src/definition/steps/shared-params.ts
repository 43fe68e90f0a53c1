import type { VariableName } from '../../formula/names.js';
import { mergeReads, NO_READS } from '../../formula/reads.js';
import { unknownName } from '../../values/nearest.js';
import type { Place } from '../document/place.js';
import type { SharedParam } from '../step.js';

/** Reports the parameters that a `use` lacks, or gives in vain. */
export function checkParams(wanted: readonly string[], given: readonly SharedParam[], place: Place): void {
  for (const { name } of given) {
    if (!wanted.includes(name)) place.at('params', name).reportKey(unknownName('parameter', name, wanted));
  }

  const missing = wanted.filter((name) => !given.some((param) => param.name === name));
  if (missing.length > 0 && !place.at('params').origin.incomplete) {
    place.reportMissing(`"params" needs a value for ${missing.join(', ')}. For none, write null.`);
  }
}

/**
 * How shared steps read a parameter. Its formula stands in for it where that always gives the same, so that the plan
 * can tell the keys of their rows from a message, as it can for steps that are written in place.
 */
export function paramName(param: SharedParam | undefined): VariableName {
  if (!param) return { slot: -1, evaluate: () => null };

  const { slot, formula } = param;
  if (!formula.reads.volatile) return { slot, reads: formula.reads, evaluate: formula.evaluate };

  const reads = mergeReads(formula.reads, { ...NO_READS, locals: new Map([[slot, 'all']]) });
  return { slot, reads, evaluate: (scope) => scope.locals[slot] ?? null };
}
