import { defaultTransaction } from '../definition/outcome-rules.js';
import type { Action, ForEachStep, OutcomeRule, Step } from '../definition/step.js';
import type { Steering, StepState } from '../formula/formula.js';
import { isList } from '../values/kinds.js';
import { ValueError } from '../values/value.js';
import { describeOutcome, describeStop } from './describe-outcome.js';
import { attempt } from './operations.js';
import type { PendingWork } from './pending-work.js';
import { type Flow, TimedOut } from './requests.js';
import type { RowRun } from './row-run.js';
import { failed, type Performed, succeeded } from './step-state.js';

const CONTINUE: Action = { kind: 'continue' };
const NEXT_ROW: Action = { kind: 'nextRow' };
const RUN: Steering = { kind: 'run' };

/** Takes one row through its type's steps. It asks for operations and performs none. */
export class RowFlow {
  /** @param closes the row is the last of those that share `work` */
  constructor(
    private readonly row: RowRun,
    private readonly work: PendingWork,
    private readonly closes: boolean,
  ) {}

  *run(): Flow {
    const { row } = this;
    const { source, objections } = row.input;
    this.work.join(row);

    if (source.error !== undefined) row.errors.push({ step: undefined, message: source.error });
    for (const objection of objections ?? []) row.errors.push({ ...objection, step: undefined });
    if (row.errors.length === 0) yield* this.runSteps(row.program.type.steps, row.program.firstStep ?? 0);

    row.stage = 'ended';
    if (!this.spoilsJob() && (this.closes || row.jobEnd)) yield* this.commit(undefined, true);
    if (this.spoilsJob()) yield* this.abandonJob();
  }

  /** With `commit: message`, a job is all or nothing. */
  private spoilsJob(): boolean {
    const { program, errors, jobEnd } = this.row;
    if (program.type.commit !== 'message') return false;
    return errors.length > 0 || (jobEnd !== undefined && jobEnd.status !== 'success');
  }

  private *abandonJob(): Flow {
    const { row } = this;
    const [error] = row.errors;
    yield* this.work.rollback();

    if (error && (row.jobEnd === undefined || row.jobEnd.status === 'success')) {
      const reason = `Row ${row.rowNumber} was rejected, so the whole message was rolled back: ${error.message}`;
      row.jobEnd = { status: 'failed', step: error.step, code: error.code, reason };
    }
  }

  /** Gives the action that left the list, or `continue` at its end. */
  private *runSteps(steps: readonly Step[], first: number): Flow<Action> {
    for (let index = first; index < steps.length; ) {
      const step = steps[index] as Step;
      const flow = this.runStep(step, steps);
      const action = yield* this.row.input.watcher?.step(this.row, step, flow) ?? flow;

      if (action.kind === 'continue') index++;
      else if (action.kind !== 'goto') return action;
      else if (action.stepIndex <= index && this.loopsTooOften()) return yield* this.stopLoop(step);
      else index = action.stepIndex;
    }
    return CONTINUE;
  }

  private *runStep(step: Step, siblings: readonly Step[]): Flow<Action> {
    const { row } = this;
    const recorded = row.input.recorded?.next(row, step);
    if (recorded) return yield* this.conclude(step, { state: recorded, wrote: false }, true);

    let performed: Performed;
    try {
      const steering = step.when?.evaluate(row) ?? RUN;
      if (steering.kind === 'failStep') throw new ValueError(steering.text);
      if (steering.kind !== 'run') return yield* this.steer(step, steering, siblings);

      if (step.kind !== 'forEach') performed = yield* attempt(row, step);
      else {
        const looped = yield* this.runLoop(step);
        if ('kind' in looped) return looped;
        performed = looped;
      }
    } catch (error) {
      if (error instanceof TimedOut) return yield* this.retryLater(step, error);
      if (!(error instanceof ValueError)) throw error;
      performed = { state: failed(error), wrote: false };
    }
    return yield* this.conclude(step, performed, false);
  }

  private *runLoop(step: ForEachStep): Flow<Performed | Action> {
    const { row } = this;
    const list = step.list.evaluate(row);
    const elements = isList(list) ? list : [];
    const outside = row.iteration;

    try {
      for (const [index, element] of elements.entries()) {
        row.locals[step.elementSlot] = element;
        row.locals[step.indexSlot] = index + 1;
        row.iteration = `${outside}/${index + 1}`;
        forgetSteps(row, step.steps);

        const action = yield* this.runSteps(step.steps, 0);
        if (action.kind === 'nextRow' || action.kind === 'endJob') return action;
      }
    } finally {
      row.iteration = outside;
    }
    return { state: succeeded([], elements.length), wrote: false };
  }

  private conclude(step: Step, { state, wrote, publication }: Performed, recorded: boolean): Flow<Action> {
    const { row } = this;
    const effect = recorded ? 'recorded' : wrote ? 'write' : 'none';
    row.steps[step.slot] = state;
    row.trail.push({ step, iteration: row.iteration, state, effect, publication });
    if (wrote) this.work.noteWrite();

    const rule = step.outcomes[state.outcome];
    const logged = rule.log === false ? undefined : this.logText(step, rule, state);
    return this.follow(step, rule.action, rule.transaction, logged, state);
  }

  private logText(step: Step, rule: OutcomeRule, state: StepState): string {
    if (typeof rule.log === 'boolean') return describeOutcome(step, state);

    try {
      return rule.log.evaluate(this.row);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return `${describeOutcome(step, state)} (Its log text failed: ${error.message})`;
    }
  }

  private *steer(step: Step, steering: Steering, siblings: readonly Step[]): Flow<Action> {
    if (steering.kind === 'nextRow') return NEXT_ROW;
    if (steering.kind === 'failRow') return yield* this.follow(step, NEXT_ROW, 'rollback', steering.text);

    if (steering.kind === 'goto') {
      const { step: target } = steering;
      const stepIndex = typeof target === 'number' ? target - 1 : siblings.findIndex(({ name }) => name === target);
      return { kind: 'goto', stepIndex };
    }

    if (steering.kind === 'endJob') {
      const action: Action = { kind: 'endJob', status: steering.status };
      const reason = steering.text ?? describeStop(step, steering.status);
      this.row.jobEnd = { status: steering.status, step: step.name, reason };
      return yield* this.follow(step, action, defaultTransaction(action, false), undefined);
    }

    this.row.steps[step.slot] = undefined;
    return CONTINUE;
  }

  /** Logs, commits or rolls back, in that order, and gives what is to happen next. */
  private *follow(
    step: Step,
    action: Action,
    transaction: OutcomeRule['transaction'],
    logged: string | undefined,
    state?: StepState,
  ): Flow<Action> {
    const { row } = this;
    const code = state?.error?.code;
    if (logged !== undefined) row.errors.push({ ...state?.error, step: step.name, message: logged });

    if (action.kind === 'endJob' && state) {
      row.jobEnd = { status: action.status, step: step.name, code, reason: logged ?? describeOutcome(step, state) };
    }

    if (transaction === 'rollback') yield* this.work.rollback();
    else if (transaction === 'commit' || row.program.type.commit === 'step') {
      if (!(yield* this.commit(step, false))) return NEXT_ROW;
    }
    return action;
  }

  /** False if a deferred constraint refused the work. That rejects the row. */
  private *commit(step: Step | undefined, closing: boolean): Flow<boolean> {
    try {
      yield* this.work.commit(closing);
      return true;
    } catch (error) {
      if (error instanceof TimedOut) yield* this.retryLater(step, error);
      else if (error instanceof ValueError) {
        this.row.errors.push({ ...failed(error).error, step: step?.name, message: error.message });
        if (this.row.jobEnd?.status === 'success') this.row.jobEnd = undefined;
        yield* this.work.rollback();
      } else throw error;
      return false;
    }
  }

  private loopsTooOften(): boolean {
    return ++this.row.backwardJumps > (this.row.program.type.maxLoops ?? 0);
  }

  private *stopLoop(step: Step): Flow<Action> {
    const reason = `The row jumped back more than ${this.row.program.type.maxLoops} times, the limit of "loops".`;
    this.row.jobEnd = { status: 'failed', step: step.name, reason };
    yield* this.work.rollback();
    return { kind: 'endJob', status: 'failed' };
  }

  private *retryLater(step: Step | undefined, { message }: TimedOut): Flow<Action> {
    this.row.errors.push({ step: step?.name, code: '57014', message });
    this.row.jobEnd = { status: 'retry', step: step?.name, code: '57014', reason: message };
    yield* this.work.rollback();
    return { kind: 'endJob', status: 'retry' };
  }
}

/** A step that this element skips must not show the last element's row. */
function forgetSteps(row: RowRun, steps: readonly Step[]): void {
  for (const step of steps) {
    row.steps[step.slot] = undefined;
    if (step.kind === 'forEach') forgetSteps(row, step.steps);
  }
}
