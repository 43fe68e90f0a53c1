import { compileSteering, type SteeringFormula } from '../../formula/compile.js';
import type { Formula, Steering } from '../../formula/formula.js';
import type { Names } from '../../formula/names.js';
import { unknownName } from '../../values/nearest.js';
import type { Place } from '../document/place.js';
import { compileAt, templateAt } from '../formula-at.js';
import { mayJump, type PartialRules } from '../outcome-rules.js';
import type { OutcomeSpec, StepSpec } from '../schema/step-schema.js';
import type { Action } from '../step.js';

/** Where a step stands, which decides where it may send a row. */
export interface StepPosition {
  /** The names in the step's own list. */
  readonly siblings: readonly string[];
  readonly index: number;
  readonly inForEach: boolean;
  /** Within shared steps, what comes before each name, such as `customer.`. */
  readonly prefix?: string | undefined;
  readonly allowsLoops: boolean;
}

export function whenAt(
  written: StepSpec['when'],
  place: Place,
  names: Names,
  position: StepPosition,
): Formula<Steering> | undefined {
  const when = written === undefined ? undefined : compileAt(compileSteering, written, place, names);

  for (const jump of when?.jumps ?? []) {
    resolveJump(jump.step, position, names, (message) => place.report(message, jump.offset));
  }
  return when && position.prefix ? jumpingWithin(when, position.prefix) : when;
}

/** Shared steps name each other without the prefix that their names get where they are used. */
function jumpingWithin(when: SteeringFormula, prefix: string): SteeringFormula {
  const inFull = <Jump extends { readonly step: string | number }>(jump: Jump): Jump =>
    typeof jump.step === 'string' ? { ...jump, step: prefix + jump.step } : jump;

  return {
    ...when,
    jumps: when.jumps.map(inFull),
    evaluate(scope) {
      const steering = when.evaluate(scope);
      return steering.kind === 'goto' ? inFull(steering) : steering;
    },
  };
}

export function outcomesAt(specs: StepSpec['on'], place: Place, names: Names, position: StepPosition): PartialRules {
  const rules = place.entries(specs).map(([outcome, spec, at]) => [
    outcome,
    spec && {
      action: actionAt(spec, at, names, position),
      log: typeof spec.log === 'string' ? templateAt(spec.log, at.at('log'), names) : spec.log,
      transaction: spec.transaction,
    },
  ]);
  return Object.fromEntries(rules);
}

function actionAt(spec: OutcomeSpec, place: Place, names: Names, position: StepPosition): Action | undefined {
  const [first, second] = (['then', 'goto', 'endJob'] as const).filter((key) => spec[key] !== undefined);
  if (second) place.at(second).reportKey(`An outcome has one action: keep "${first}" or "${second}".`);

  if (spec.then === 'nextItem' && !position.inForEach) {
    place.at('then').report('"nextItem" works only within a forEach. For the next source row, write "nextRow".');
  }

  if (spec.goto !== undefined) {
    const stepIndex = resolveJump(spec.goto, position, names, (message) => place.at('goto').report(message));
    return { kind: 'goto', stepIndex };
  }
  if (spec.endJob) return { kind: 'endJob', status: spec.endJob };
  return spec.then && { kind: spec.then };
}

function resolveJump(
  target: string | number,
  from: StepPosition,
  names: Names,
  report: (message: string) => void,
): number {
  const { siblings } = from;
  const index = typeof target === 'number' ? target - 1 : siblings.indexOf(target);
  const name = siblings[index];

  if (name !== undefined) {
    if (!mayJump(from, index)) {
      report(`This jumps back to "${name}", so it could loop forever. To allow it, give the type loops: { max: N }.`);
    }
  } else if (typeof target === 'number') {
    report(`There is no step ${target}: the steps of this list are numbered 1 to ${siblings.length}.`);
  } else if (names.steps?.has(target)) {
    report(`The step "${target}" is in another list. A jump cannot enter or leave a forEach.`);
  } else {
    report(unknownName('step', target, siblings));
  }
  return index;
}
