import type { StepName } from '../../formula/names.js';
import type { Place } from '../document/place.js';
import type { StepSpec } from '../schema/step-schema.js';
import type { SharedStepsByName } from './shared-steps.js';

const RESERVED = new Set(['message', 'row', 'target']);

/**
 * Gives each step of a file its slot, depth first, so that a formula can name a step that is not built yet. The steps
 * within a `use` take slots too, but only their own file can name them.
 */
export function nameSteps(
  specs: readonly StepSpec[],
  place: Place,
  shared?: SharedStepsByName,
  firstSlot = 0,
): Map<string, StepName> {
  const named = new Map<string, StepName>();
  let slot = firstSlot;

  function nameList(list: readonly StepSpec[], listPlace: Place): void {
    for (const [index, { name, steps, sql, after, use }] of list.entries()) {
      const at = listPlace.at(index, 'name');
      const used = use === undefined ? undefined : shared?.get(use);
      const columns = used && Object.keys(used.spec.result ?? {});

      if (RESERVED.has(name)) at.report(`A step cannot be named "${name}": formulas use $${name} for something else.`);
      if (named.has(name)) at.report(`Another step is named "${name}". Names are unique in a file.`);
      else named.set(name, { slot, columns, fixedColumns: sql !== undefined && after === undefined });

      slot += 1 + (used?.size ?? 0);
      nameList(steps ?? [], listPlace.at(index, 'steps'));
    }
  }

  nameList(specs, place);
  return named;
}
