import type { StepName } from '../../formula/names.js';
import type { Place } from '../document/place.js';
import type { StepSpec } from '../schema/step-schema.js';

const RESERVED = new Set(['message', 'row', 'target']);

/** Gives each step its slot, depth first, so that a formula can name a step that is not built yet. */
export function nameSteps(specs: readonly StepSpec[], place: Place, named = new Map<string, StepName>()) {
  for (const [index, { name, steps, sql, after }] of specs.entries()) {
    const at = place.at(index, 'name');

    if (RESERVED.has(name)) at.report(`A step cannot be named "${name}": formulas use $${name} for something else.`);
    if (named.has(name)) at.report(`Another step is named "${name}". Names are unique in a file.`);
    else named.set(name, { slot: named.size, fixedColumns: sql !== undefined && after === undefined });

    nameSteps(steps ?? [], place.at(index, 'steps'), named);
  }
  return named;
}
