import type { MessageType } from '../definition/message-type.js';
import type { Step } from '../definition/step.js';
import { type RowInput, RowRun } from '../engine/row-run.js';
import type { Formula } from '../formula/formula.js';
import { isKnown, isPredictable } from '../plan/key-prediction.js';
import type { KeyForm, Plan, StepOrder, StepPlan } from '../plan/plan.js';
import { isList, type Value, ValueError } from '../values/value.js';
import { coarseKeyOf, NO_KEY } from './batched/conflict-detector.js';
import { encodeMatch, encodeParams, type Texts } from './encode.js';

type Visit = (order: StepOrder, key: string | number) => void;

/** Tells the keys that a row will look up in the tables that its type writes, as far as its message shows them. */
export class KeyPredictor {
  /** The lookups to predict, and the loops around them. */
  private readonly steps: ReadonlySet<Step>;

  constructor(
    private readonly plan: Plan,
    isWanted: (order: StepOrder) => boolean = () => true,
  ) {
    this.steps = withLoops(plan.type, (step) => {
      const order = plan.steps[step.slot]?.order;
      return order !== undefined && isWanted(order) && isPredictable(plan.steps, step);
    });
  }

  /** No step has a key to predict. */
  get isEmpty(): boolean {
    return this.steps.size === 0;
  }

  visit(input: RowInput, visit: Visit): void {
    if (this.isEmpty) return;
    const row = new RowRun(this.plan, input);

    visitSteps(row, this.steps, ({ slot }) => {
      const stepPlan = this.plan.steps[slot] as StepPlan;
      const order = stepPlan.order as StepOrder;
      const key = coarseKeyOf(order.lookup as KeyForm, this.textsOf(row, stepPlan));
      if (key !== NO_KEY && key !== undefined) visit(order, key);
    });
  }

  /** Each with its space. */
  keysOf(inputs: readonly RowInput[]): string[] {
    const keys: string[] = [];
    for (const input of inputs) this.visit(input, ({ lookup }, key) => keys.push(`${lookup?.space} ${key}`));
    return keys;
  }

  /** Values that depend on earlier steps are no part of the key, and stand as NULL. */
  private textsOf(row: RowRun, stepPlan: StepPlan): Texts {
    const valuesOf = (entries: readonly { readonly formula: Formula }[]): Value[] =>
      entries.map(({ formula }) => (isKnown(formula) ? formula.evaluate(row) : null));

    if (stepPlan.kind === 'table')
      return encodeMatch(stepPlan, valuesOf('match' in stepPlan.step ? stepPlan.step.match : []));

    const { step } = stepPlan;
    return encodeParams(step, stepPlan.writers, valuesOf(step.params));
  }
}

/** Some steps, and those of the loops around them whose lists the message gives. */
export function withLoops({ allSteps }: MessageType, isWanted: (step: Step) => boolean): Set<Step> {
  const steps = new Set<Step>();
  for (const step of allSteps.toReversed()) {
    if (step.kind === 'forEach' && !isKnown(step.list)) continue;
    if ('steps' in step ? step.steps.some((inner) => steps.has(inner)) : isWanted(step)) steps.add(step);
  }
  return steps;
}

/** Visits each of the steps as often as a row could take it, before the row has run. */
export function visitSteps(
  row: RowRun,
  wanted: ReadonlySet<Step>,
  visit: (step: Step) => void,
  steps = row.program.type.steps,
): void {
  for (const step of steps) {
    if (!wanted.has(step)) continue;
    try {
      if (step.kind !== 'forEach') {
        if (step.kind === 'use') visitSteps(row, wanted, visit, step.steps);
        else visit(step);
        continue;
      }

      const list = step.list.evaluate(row);
      for (const [index, element] of (isList(list) ? list : []).entries()) {
        row.locals[step.elementSlot] = element;
        row.locals[step.indexSlot] = index + 1;
        visitSteps(row, wanted, visit, step.steps);
      }
    } catch (error) {
      // The step will fail when it runs, and so needs no key.
      if (!(error instanceof ValueError)) throw error;
    }
  }
}
