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
  const entries = place.entries(place.withRefused(specs, null));
  const byName = new Map<string, VariableName>(entries.map(([name], slot) => [name, { slot }]));
  const names = { ...outer, variables: byName };
  const compiled = new Map<string, Formula>();

  function compile([name, spec, at]: (typeof entries)[number], readers: readonly string[]): Formula {
    const known = compiled.get(name);
    if (known) return known;

    if (readers.includes(name)) {
      const circle = [...readers.slice(readers.indexOf(name)), name].map((each) => `$$${each}`);
      at.reportKey(`This variable depends on itself: ${circle.join(' reads ')}.`);
      return REFUSED;
    }

    // A first pass tells which variables it names. With those compiled, a second takes in what they read.
    const named = valueAt(spec, at, names).reads.variables;
    for (const entry of entries.filter((_, slot) => named.has(slot))) compile(entry, [...readers, name]);

    const formula = valueAt(spec, at, names);
    compiled.set(name, formula);
    byName.set(name, { ...(byName.get(name) as VariableName), reads: formula.reads });
    return formula;
  }

  const variables = entries.map((entry) => {
    const [name, , at] = entry;
    return { name, formula: compile(entry, []), location: at.keyLocation };
  });
  return { variables, names };
}
