import type { VariableName } from '../../formula/names.js';
import { mergeReads, NO_READS } from '../../formula/reads.js';
import { unknownName } from '../../values/nearest.js';
import { checkSchema } from '../document/check-schema.js';
import type { Document, Place } from '../document/place.js';
import { type SharedStepsSpec, sharedStepsSchema } from '../schema/shared-steps-schema.js';
import type { StepSpec } from '../schema/step-schema.js';
import type { SharedParam } from '../step.js';

/** A few files that each use the next twice would otherwise stand for millions of steps. */
const MOST_STEPS = 1000;

/** A file of `steps/`. */
export interface SharedSteps {
  readonly spec: SharedStepsSpec;
  readonly place: Place;
  /** How many steps it stands for, with those that it uses in turn. */
  readonly size: number;
}

/** By name. One whose problem has been reported is undefined. */
export type SharedStepsByName = ReadonlyMap<string, SharedSteps | undefined>;

/** Checks each file's keys, and that none leads back to itself. */
export function checkSharedSteps(documents: Iterable<readonly [string, Document | undefined]>): SharedStepsByName {
  const files = new Map<string, Omit<SharedSteps, 'size'> | undefined>();
  for (const [name, document] of documents) {
    if (files.has(name)) document?.place.report(`Other shared steps are named "${name}".`);

    const spec = document && checkSchema(sharedStepsSchema, document);
    files.set(name, spec && { spec, place: document.place });
  }

  const checked = new Map<string, SharedSteps | undefined>();

  function check(name: string, users: readonly string[]): void {
    const file = files.get(name);
    if (checked.has(name) || !files.has(name)) return;
    checked.set(name, undefined);
    if (!file) return;

    const way = [...users, name];
    const uses = usesIn(file.spec.steps, file.place.at('steps'));
    const [back, at] = uses.find(([used]) => way.includes(used)) ?? [];
    if (back !== undefined) {
      at?.report(`These steps would never end: ${[...way.slice(way.indexOf(back)), back].join(' uses ')}.`);
      return;
    }

    for (const [used] of uses) check(used, way);
    const size = sizeOf(file.spec.steps, checked);
    if (size <= MOST_STEPS) checked.set(name, { ...file, size });
    else
      file.place.at('steps').reportKey(`With those that they use, these are ${size} steps. At most ${MOST_STEPS} fit.`);
  }

  for (const name of files.keys()) check(name, []);
  return checked;
}

function usesIn(specs: readonly StepSpec[], place: Place): [name: string, place: Place][] {
  return specs.flatMap(({ use, steps = [] }, index): [string, Place][] =>
    use === undefined ? usesIn(steps, place.at(index, 'steps')) : [[use, place.at(index, 'use')]],
  );
}

/** How many slots some steps take. */
function sizeOf(specs: readonly StepSpec[], shared: SharedStepsByName): number {
  return specs.reduce((sum, { use = '', steps = [] }) => sum + 1 + (shared.get(use)?.size ?? sizeOf(steps, shared)), 0);
}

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
