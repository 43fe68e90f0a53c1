import { isChange, type Step } from '../../definition/step.js';
import { evaluateAll } from '../../engine/assignments.js';
import type { RowRun } from '../../engine/row-run.js';
import { isKnown } from '../../plan/key-prediction.js';
import { ValueError } from '../../values/value.js';
import { type Element, encode } from '../encode.js';
import type { Session } from '../session.js';

/**
 * The lookups that a row will probably make after this seek and before its next write, going by the way that rows
 * usually take. Sending them along saves a round trip each. One that is not wanted after all has changed nothing.
 */
export function lookupsAfter({ plan, history }: Session, row: RowRun, seek: Step): Map<Step, readonly Element[]> {
  const lookups = new Map<Step, readonly Element[]>();
  const { usualPath } = history;
  if (!usualPath.includes(seek)) return lookups;

  for (const step of usualPath.slice(usualPath.indexOf(seek) + 1)) {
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
