import type { Step } from '../definition/step.js';
import { evaluateAll } from '../engine/assignments.js';
import { type RowInput, RowRun } from '../engine/row-run.js';
import type { Formula } from '../formula/formula.js';
import { isList } from '../values/kinds.js';
import { ValueError } from '../values/value.js';
import { encodeMatch, type Texts } from './encode.js';
import type { Plan, StepOrder } from './plan/plan.js';

type Visit = (order: StepOrder, match: Texts) => void;

/** Visits the lookups that a row can be seen to want before it starts: those that read only the message. */
export function foresee(plan: Plan, input: RowInput, visit: Visit): void {
  walk(plan, new RowRun(plan, input), plan.type.steps, visit);
}

function walk(plan: Plan, row: RowRun, steps: readonly Step[], visit: Visit): void {
  for (const step of steps) {
    const stepPlan = plan.steps[step.slot];

    try {
      if (step.kind === 'forEach' && isKnown(step.list) && claimsAhead(plan, step.steps)) {
        const list = step.list.evaluate(row);
        for (const [index, element] of (isList(list) ? list : []).entries()) {
          row.locals[step.elementSlot] = element;
          row.locals[step.indexSlot] = index + 1;
          walk(plan, row, step.steps, visit);
        }
      } else if (stepPlan?.kind === 'table' && stepPlan.order?.claimsAhead && 'match' in step) {
        if (!step.match.every(({ formula }) => isKnown(formula))) continue;
        visit(stepPlan.order, encodeMatch(stepPlan, evaluateAll(row, step.match)));
      }
    } catch (error) {
      // The step will fail when it runs, and so needs no key.
      if (!(error instanceof ValueError)) throw error;
    }
  }
}

/** It gives the same before the row starts as when its step is reached. */
export function isKnown({ reads }: Formula<unknown>): boolean {
  return reads.steps.size === 0 && !reads.volatile;
}

export function claimsAhead(plan: Plan, steps: readonly Step[]): boolean {
  return steps.some((step) => {
    const stepPlan = plan.steps[step.slot];
    return step.kind === 'forEach'
      ? claimsAhead(plan, step.steps)
      : stepPlan?.kind === 'table' && stepPlan.order?.claimsAhead;
  });
}
