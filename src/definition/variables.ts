import type { Formula } from '../formula/formula.js';
import type { Names, VariableName } from '../formula/names.js';
import type { Place } from './document/place.js';
import { REFUSED, valueAt } from './formula-at.js';
import type { FormulaSpec } from './schema/common.js';
import type { Named } from './step.js';

/** Compiles variables, which may read each other in any order but not in a circle. Gives `outer` with them added. */
export function buildVariables(
  specs: Record<string, FormulaSpec> | undefined,
  place: Place,
  outer: Names,
): { variables: Named[]; names: Names } {
  const byName = new Map<string, VariableName>();
  const names = { ...outer, variables: byName };
  const compiled = new Map<string, Formula>();
  const compiling: string[] = [];

  function formulaOf(name: string, spec: FormulaSpec, at: Place): Formula {
    if (compiling.includes(name)) {
      const circle = [...compiling.slice(compiling.indexOf(name)), name].map((each) => `$$${each}`);
      at.reportKey(`This variable depends on itself: ${circle.join(' reads ')}.`);
      return REFUSED;
    }

    compiling.push(name);
    const formula = compiled.get(name) ?? valueAt(spec, at, names);
    compiling.pop();

    compiled.set(name, formula);
    return formula;
  }

  const entries = place.entries(place.withRefused(specs, null));
  for (const [name, spec, at] of entries) {
    byName.set(name, {
      slot: byName.size,
      get reads() {
        return formulaOf(name, spec, at).reads;
      },
    });
  }

  const variables = entries.map(([name, spec, at]) => ({
    name,
    formula: formulaOf(name, spec, at),
    location: at.keyLocation,
  }));
  return { variables, names };
}
