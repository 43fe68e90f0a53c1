import { defaultTransaction } from '../definition/outcome-rules.js';
import type { Action, OutcomeRule, Step } from '../definition/step.js';
import { operationKeyOf } from '../definition/step.js';
import type { Steering, StepState } from '../formula/formula.js';
import { ValueError } from '../values/value.js';
import type { TimedOut } from './requests.js';
import type { RowInput, RowRun } from './row-run.js';

// Each of these notes on the row what it logs and whether it ends the job, and gives what the row is to do next.

export type StepDecision = Pick<OutcomeRule, 'action' | 'transaction'>;

export const CONTINUE: Action = { kind: 'continue' };
export const NEXT_ROW: Action = { kind: 'nextRow' };

export function afterOutcome(row: RowRun, step: Step, state: StepState): StepDecision {
  const rule = step.outcomes[state.outcome];
  const logged = rule.log === false ? undefined : logText(row, step, rule, state);
  if (logged !== undefined) row.errors.push({ ...state.error, step: step.name, message: logged });

  if (rule.action.kind === 'endJob') {
    const reason = logged ?? describeOutcome(step, state);
    row.jobEnd = { status: rule.action.status, step: step.name, code: state.error?.code, reason };
  }
  return rule;
}

function logText(row: RowRun, step: Step, { log }: OutcomeRule, state: StepState): string {
  if (typeof log === 'boolean') return describeOutcome(step, state);

  try {
    return log.evaluate(row) || describeOutcome(step, state);
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return `${describeOutcome(step, state)} (Its log text failed: ${error.message})`;
  }
}

/** Undefined if the step is to run. `FAILSTEP` is thrown, like any other Failure. */
export function beforeStep(
  row: RowRun,
  step: Step,
  steering: Steering,
  siblings: readonly Step[],
): StepDecision | undefined {
  switch (steering.kind) {
    case 'run':
      return undefined;
    case 'failStep':
      throw new ValueError(steering.text || describeSteering(step, 'failed it'));
    case 'skip':
      row.steps[step.slot] = undefined;
      return { action: CONTINUE, transaction: 'none' };
    case 'nextRow':
      return { action: NEXT_ROW, transaction: 'none' };
    case 'failRow':
      row.errors.push({ step: step.name, message: steering.text || describeSteering(step, 'rejected the row') });
      return { action: NEXT_ROW, transaction: 'rollback' };
    case 'goto': {
      const { step: target } = steering;
      const stepIndex = typeof target === 'number' ? target - 1 : siblings.findIndex(({ name }) => name === target);
      return { action: { kind: 'goto', stepIndex }, transaction: 'none' };
    }
    case 'endJob': {
      const { status, text } = steering;
      const action: Action = { kind: 'endJob', status };
      row.jobEnd = { status, step: step.name, reason: text || describeSteering(step, `ended the job with ${status}`) };
      return { action, transaction: defaultTransaction(action, false) };
    }
  }
}

/** A row that may be no data is rejected only where it could write, so that a `when` can still pass it by. */
export function inDoubt(row: RowRun, step: Step): StepDecision | undefined {
  const { doubt } = row.input.source;
  if (doubt === undefined || operationKeyOf(step) === 'seek' || step.kind === 'forEach') return undefined;
  return beforeStep(row, step, { kind: 'failRow', text: doubt }, []);
}

export function afterTimeout(row: RowRun, step: Step | undefined, { message, code }: TimedOut): StepDecision {
  row.errors.push({ step: step?.name, code, message });
  row.jobEnd = { status: 'retry', step: step?.name, code, reason: message };
  return { action: { kind: 'endJob', status: 'retry' }, transaction: 'rollback' };
}

export function afterFault(row: RowRun, fault: NonNullable<RowInput['fault']>): void {
  if (fault.status === 'retry') row.errors.push({ step: undefined, code: fault.code, message: fault.reason });
  row.jobEnd = { ...fault, step: undefined };
}

/** Undefined while the row may still jump back. */
export function afterJumpBack(row: RowRun, step: Step): StepDecision | undefined {
  const { maxLoops = 0 } = row.program.type;
  if (++row.backwardJumps <= maxLoops) return undefined;

  const reason = `The row jumped back more than ${maxLoops} times, the limit of "loops".`;
  row.jobEnd = { status: 'failed', step: step.name, reason };
  return { action: { kind: 'endJob', status: 'failed' }, transaction: 'rollback' };
}

/** With `commit: message`, a job is all or nothing. True if this row aborts it. */
export function abortsJob(row: RowRun): boolean {
  if (row.program.type.commit !== 'message') return false;
  if (row.jobEnd && row.jobEnd.status !== 'success') return true;

  const [error] = row.errors;
  if (!error) return false;

  const reason = `Row ${row.rowNumber} was rejected, so the whole message was rolled back: ${error.message}`;
  row.jobEnd = { status: 'failed', step: error.step, code: error.code, reason };
  return true;
}

const VERBS: Readonly<Record<Step['kind'], string>> = {
  seek: 'found',
  remoteSeek: 'found',
  insert: 'inserted',
  update: 'updated',
  delete: 'deleted',
  upsert: 'wrote',
  sql: 'gave',
  publish: 'published',
  script: 'gave',
  http: 'gave',
  forEach: 'went through',
  use: 'gave',
};

const AMOUNTS = { zero: 'no', one: 'one', many: 'more than one' } as const;

/** An outcome in Rowgate's own words, for a rule that has none. */
export function describeOutcome(step: Step, state: StepState): string {
  if (state.outcome === 'failure') return state.error?.message ?? `Step "${step.name}" failed.`;

  const noun = step.kind === 'forEach' ? 'element' : step.kind === 'publish' ? 'message' : 'row';
  const place = 'table' in step ? ` in ${step.table.name}` : '';
  const guard = state.matched > state.rowCount ? ': "onlyIf" left the match alone' : '';
  return `Step "${step.name}" ${VERBS[step.kind]} ${AMOUNTS[state.outcome]} ${noun}${place}${guard}.`;
}

/** For a `when` that gave no text, or an empty one. */
export function describeSteering(step: Step, what: string): string {
  return `The formula before step "${step.name}" ${what}.`;
}
