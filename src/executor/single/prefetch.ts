import { isChange, type Step } from '../../definition/step.js';
import { evaluateAll } from '../../engine/assignments.js';
import type { RowRun } from '../../engine/row-run.js';
import { isKnown } from '../../plan/key-prediction.js';
import { ValueError } from '../../values/value.js';
import { type Element, encode } from '../encode.js';
import type { Session } from '../session.js';

/**
 * The lookups that a row will probably make after this step and before its next write, going by the way that rows
 * usually take. Sending them along saves a round trip each. One that is not wanted after all has changed nothing.
 */
export function lookupsAfter({ plan, history }: Session, row: RowRun, current: Step): Map<Step, readonly Element[]> {
  const lookups = new Map<Step, readonly Element[]>();

  for (const step of history.usualPath) {
    if (step.slot <= current.slot) continue;

    const stepPlan = plan.steps[step.slot];
    const isPlainSeek = step.kind === 'seek' && !stepPlan?.writes && !stepPlan?.changesState;
    const findsFirst = isChange(step) && !plan.facts[step.slot]?.changesDirectly;
    if (!(isPlainSeek || findsFirst) || step.when || step.before || !plan.type.steps.includes(step)) break;

    try {
      if (step.match.every(({ formula }) => isKnown(formula))) {
        lookups.set(step, encode(plan, { kind: 'find', step, match: evaluateAll(row, step.match) }));
      }
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      break;
    }
    if (!isPlainSeek) break;
  }
  return lookups;
}
