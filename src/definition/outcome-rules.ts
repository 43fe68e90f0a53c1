import type { Outcome } from '../formula/formula.js';
import type { Action, OutcomeRule, Step } from './step.js';

/** An outcome as the user configured it, before any default. */
export type PartialRule = { readonly [Key in keyof OutcomeRule]?: OutcomeRule[Key] | undefined };
export type PartialRules = { readonly [Key in Outcome | 'success']?: PartialRule | undefined };

const REJECT_ROW: PartialRule = { log: true };

/** Pending work is undone where the row stops with an error, or the job ends in anything but success. */
export function defaultTransaction(action: Action, logs: boolean): 'rollback' | 'none' {
  if (action.kind === 'endJob' && action.status !== 'success') return 'rollback';

  const stopsRow = action.kind === 'nextRow' || action.kind === 'endJob';
  return stopsRow && logs ? 'rollback' : 'none';
}

/** Whether a step may send a row to the step at `target` of its own list. */
export function mayJump(from: { readonly index: number; readonly allowsLoops: boolean }, target: number): boolean {
  return target > from.index || from.allowsLoops;
}

/** The rule for each of a step's four outcomes. */
export function outcomeRules(kind: Step['kind'], multiple: boolean, on: PartialRules): Record<Outcome, OutcomeRule> {
  const configuresSuccess = Boolean(on.success ?? on.zero ?? on.one ?? on.many);
  const mustMatch = kind === 'update' && !multiple && !configuresSuccess;

  return {
    failure: complete('failure', on.failure),
    zero: complete('zero', mustMatch ? REJECT_ROW : (on.zero ?? on.success)),
    one: complete('one', on.one ?? on.success),
    many: complete(
      'many',
      on.many ?? on.success ?? (kind === 'seek' || kind === 'remoteSeek' ? REJECT_ROW : undefined),
    ),
  };
}

function complete(outcome: Outcome, rule: PartialRule = {}): OutcomeRule {
  const log = rule.log ?? outcome === 'failure';
  const logs = log !== false;
  const action = rule.action ?? { kind: outcome === 'failure' || logs ? 'nextRow' : 'continue' };

  return { action, log, transaction: rule.transaction ?? defaultTransaction(action, logs) };
}
