import type { MessageType } from '../definition/message-type.js';
import { limitsOf, type Step } from '../definition/step.js';
import type { Columns } from '../formula/formula.js';
import { columnsSetBy } from './catalog.js';
import type { Plan } from './plan.js';
import { overlap } from './table-use.js';

/**
 * A transaction that meets a call is rolled back, and runs again once the reply is there. These are the calls that it
 * must wait for instead, because they may send what another run would not give again, such as a new row's id.
 */
export function heldCalls(type: MessageType, plans: Plan['steps']): Set<Step> {
  const inserts = plans.flatMap((plan) =>
    plan?.kind === 'table' && /^(insert|upsert)$/.test(plan.step.kind) ? plan : [],
  );
  /** The steps that read such a value. */
  const dependents = new Set<Step>();

  function mayDiffer(slot: number, columns: Columns): boolean {
    const step = type.allSteps[slot] as Step;
    const plan = plans[slot];
    if (columns !== 'all' && columns.size === 0) return false;
    if (dependents.has(step) || step.kind === 'publish') return true;
    if (plan?.kind === 'sql') return plan.writes || plan.changesState;
    if (plan?.kind !== 'table') return false;

    // It may have found a row that an earlier one of the batch has inserted.
    const own = inserts.filter(({ table }) => table.oid === plan.table.oid);
    if (own.length === 0) return false;

    const isGiven = (name: string) => own.every((each) => overlap(columnsSetBy(each.step, each.table, true), [name]));
    const isNew = step.kind === 'insert' || step.kind === 'upsert';
    return (
      isNew ||
      plan.table.columns.some(
        ({ name, hasDefault, notNull }) =>
          (hasDefault || (notNull && !isGiven(name))) && (columns === 'all' || columns.has(name)),
      )
    );
  }

  function visit(steps: readonly Step[], isInDependentLoop: boolean): void {
    for (const step of steps) {
      // The result of shared steps reads the steps within.
      if (step.kind === 'use') visit(step.steps, isInDependentLoop);

      const isLoop = step.kind === 'forEach';
      const reads = [...step.reads.steps].some(([slot, columns]) => mayDiffer(slot, isLoop ? 'all' : columns));
      if (reads || isInDependentLoop) dependents.add(step);
      if (isLoop) visit(step.steps, dependents.has(step));
    }
  }

  visit(type.steps, false);
  return new Set([...dependents].filter(limitsOf));
}
