import type { Step } from '../definition/step.js';
import type { Formula } from '../formula/formula.js';
import { takesValue } from '../target/statements.js';
import type { Plan } from './plan.js';

/** It gives the same before the row starts as when its step is reached. */
export function isKnown({ reads }: Formula<unknown>): boolean {
  return reads.steps.size === 0 && !reads.volatile;
}

/** Whether the key of the step's lookup can be told before the row starts. */
export function isPredictable(stepPlans: Plan['steps'], step: Step): boolean {
  const values = step.kind === 'sql' ? step.params : 'match' in step ? step.match.filter(takesValue) : [];
  const parts = stepPlans[step.slot]?.order?.lookup?.parts;
  const isHooked = step.before !== undefined && step.kind !== 'update' && step.kind !== 'upsert';

  return !isHooked && (parts?.every(({ index }) => isKnown(values[index]?.formula as Formula)) ?? false);
}

export function arePredictable(stepPlans: Plan['steps'], steps: readonly Step[], inKnownLoops = true): boolean {
  return steps.every((step) => {
    if (step.kind === 'use') return arePredictable(stepPlans, step.steps, inKnownLoops);
    if (step.kind === 'forEach') return arePredictable(stepPlans, step.steps, inKnownLoops && isKnown(step.list));
    return !stepPlans[step.slot]?.order?.lookup || (inKnownLoops && isPredictable(stepPlans, step));
  });
}
