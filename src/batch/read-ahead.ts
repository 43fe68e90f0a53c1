import { isChange, type Step } from '../definition/step.js';
import { evaluateAll } from '../engine/assignments.js';
import type { Operation } from '../engine/requests.js';
import type { RowRun } from '../engine/row-run.js';
import { ValueError } from '../values/value.js';
import { type Element, encode } from './encode.js';
import { isKnown } from './foresee.js';
import type { Plan } from './plan/plan.js';

/** The way that each type's last row took. The next will most likely take the same. */
const lastTrails = new WeakMap<Plan, readonly Step[]>();

export function noteTrail(plan: Plan, { trail }: RowRun): void {
  if (trail.length <= plan.type.steps.length)
    lastTrails.set(
      plan,
      trail.map(({ step }) => step),
    );
}

export function isRead(plan: Plan, { kind, step }: Operation): boolean {
  const stepPlan = plan.steps[step.slot];
  return kind === 'find' || (stepPlan?.kind === 'sql' && stepPlan.readOnly);
}

/** Whether the step leaves every read of the type as it was. */
export function keepsReads(plan: Plan, { slot }: Step): boolean {
  const stepPlan = plan.steps[slot];
  return stepPlan?.kind === 'table' && stepPlan.unseen;
}

/** Whether a row will probably write nothing after this step that the next row could read. */
export function isLastSeenWrite(plan: Plan, step: Step): boolean {
  const trail = lastTrails.get(plan) ?? [];
  const after = trail.filter(({ slot }) => slot > step.slot);
  return after.length > 0 && after.every((later) => keepsReads(plan, later));
}

/**
 * The reads that a row will probably want after the one at this step and before its next write, by slot. Sending them
 * along saves a round trip each. One that is not wanted after all has changed nothing.
 */
export function readsAfter(plan: Plan, row: RowRun, current: Step): Map<number, readonly Element[]> {
  const reads = new Map<number, readonly Element[]>();
  const trail = lastTrails.get(plan) ?? [];
  if (isChange(current) || !trail.includes(current)) return reads;

  for (const step of trail.slice(trail.indexOf(current) + 1)) {
    const stepPlan = plan.steps[step.slot];
    if (!stepPlan || step.when || step.before || !plan.type.steps.includes(step)) break;

    try {
      const read = readOf(plan, row, step);
      if (read) reads.set(step.slot, encode(plan, read));
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      break;
    }
    if (stepPlan.kind === 'sql' ? !stepPlan.readOnly : step.kind !== 'seek') break;
  }
  return reads;
}

/** Undefined unless the step begins with a read whose values come from the message alone. */
function readOf(plan: Plan, row: RowRun, step: Step): Operation | undefined {
  const stepPlan = plan.steps[step.slot];

  if (stepPlan?.kind === 'sql' && stepPlan.readOnly) {
    const { params } = stepPlan.step;
    if (params.every(({ formula }) => isKnown(formula))) {
      return { kind: 'sql', step: stepPlan.step, params: evaluateAll(row, params) };
    }
  } else if (step.kind === 'seek' || (isChange(step) && !plan.tables[step.slot]?.changesDirectly)) {
    if (step.match.every(({ formula }) => isKnown(formula))) {
      return { kind: 'find', step, match: evaluateAll(row, step.match) };
    }
  }
  return undefined;
}
