import type { Action, ForEachStep, Step, UseStep } from '../definition/step.js';
import { maskRefused } from '../source/mask.js';
import { isList, ValueError } from '../values/value.js';
import { evaluateNamed, toObject } from './assignments.js';
import {
  abortsJob,
  afterFault,
  afterJumpBack,
  afterOutcome,
  afterTimeout,
  beforeStep,
  CONTINUE,
  inDoubt,
  NEXT_ROW,
  type StepDecision,
} from './decisions.js';
import { maskDerived, noteDerivedBy } from './derived-secrets.js';
import { attemptStep } from './operations.js';
import type { PendingWork } from './pending-work.js';
import { type Flow, TimedOut } from './requests.js';
import type { RowRun, StepVisit } from './row-run.js';
import { passParams } from './shared-params.js';
import { isPlain, performedBy, requestOf } from './single-request.js';
import { failed, type Performed, succeeded } from './step-state.js';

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
    const { source, violations, fault } = row.input;
    this.work.join(row);

    if (source.error !== undefined) row.errors.push({ step: undefined, message: source.error });
    if (violations) row.errors.push(...violations.map((violation) => ({ ...violation, step: undefined })));
    if (fault) afterFault(row, fault);
    else if (row.errors.length === 0) yield* this.runSteps(row.program.type.steps, row.program.firstStep ?? 0);

    row.stage = 'ended';
    try {
      if (!abortsJob(row) && (this.closes || row.jobEnd)) yield this.work.commitRequest(true);
    } catch (error) {
      yield* this.afterRefusedCommit(undefined, error);
    }
    if (abortsJob(row)) yield* this.work.rollback();
    if (row.errors.length > 0 || row.jobEnd) maskDerived(row);
  }

  /** Gives the action that left the list, or `continue` at its end. */
  private *runSteps(steps: readonly Step[], first: number): Flow<Action> {
    const { row } = this;
    const { watcher } = row.input;

    for (let index = first; index < steps.length; ) {
      const step = steps[index] as Step;
      let action: Action;

      if (watcher || step.kind === 'use' || step.kind === 'forEach') {
        const flow = this.runStep(step, steps);
        action = yield* watcher?.step(row, step, flow) ?? flow;
      } else {
        // The same as `runStep`. A flow for each step would be the worker's largest source of garbage.
        let decision: StepDecision;
        try {
          decision =
            this.steer(step, steps) ??
            this.conclude(
              step,
              isPlain(step) ? performedBy(step, yield requestOf(row, step)) : yield* attemptStep(row, step),
            );
        } catch (error) {
          decision = this.fail(step, error);
        }
        action = this.settles(decision) ? yield* this.settle(step, decision) : decision.action;
      }

      if (action.kind !== 'continue' && action.kind !== 'goto') return action;
      const next = action.kind === 'goto' ? action.stepIndex : index + 1;

      const stop = next <= index && afterJumpBack(row, step);
      if (stop) return yield* this.settle(step, stop);
      index = next;
    }
    return CONTINUE;
  }

  private *runStep(step: Step, siblings: readonly Step[]): Flow<Action> {
    let decision: StepDecision;

    try {
      if (step.kind === 'use') decision = yield* this.runShared(step, siblings);
      else if (step.kind === 'forEach') decision = this.steer(step, siblings) ?? (yield* this.runLoop(step));
      else decision = this.steer(step, siblings) ?? this.conclude(step, yield* attemptStep(this.row, step));
    } catch (error) {
      decision = this.fail(step, error);
    }
    return this.settles(decision) ? yield* this.settle(step, decision) : decision.action;
  }

  /** Undefined if the step is to be performed. */
  private steer(step: Step, siblings: readonly Step[]): StepDecision | undefined {
    const { row } = this;
    const decision = this.replay(step) ?? (step.when && beforeStep(row, step, step.when.evaluate(row), siblings));
    return decision ?? inDoubt(row, step);
  }

  private *runLoop(step: ForEachStep): Flow<StepDecision> {
    const { row } = this;
    const list = step.list.evaluate(row);
    const elements = isList(list) ? list : [];
    const outside = row.iteration;
    let action = CONTINUE;

    for (let index = 0; index < elements.length && action.kind !== 'nextRow' && action.kind !== 'endJob'; index++) {
      row.locals[step.elementSlot] = elements[index] ?? null;
      row.locals[step.indexSlot] = index + 1;
      row.iteration = `${outside}/${index + 1}`;
      forgetSteps(row, step.steps);
      action = yield* this.runSteps(step.steps, 0);
    }

    row.iteration = outside;
    if (action.kind === 'nextRow' || action.kind === 'endJob') return { action, transaction: 'none' };
    return this.conclude(step, { state: succeeded([], elements.length), wrote: false, publication: undefined });
  }

  /** A recorded result stands, but the steps within still run: one that failed may now be mended. */
  private *runShared(step: UseStep, siblings: readonly Step[]): Flow<StepDecision> {
    const { row } = this;
    const isRecorded = row.input.recorded?.next(row, step) !== undefined;
    const steered = !isRecorded && step.when && beforeStep(row, step, step.when.evaluate(row), siblings);
    if (steered) return steered;

    forgetSteps(row, step.steps);
    passParams(row, step);
    const action = yield* this.runSteps(step.steps, 0);
    if (action.kind !== 'continue') return { action, transaction: 'none' };

    return (
      this.replay(step) ??
      this.conclude(step, { state: succeeded([toObject(evaluateNamed(row, step.result))], 1), wrote: false })
    );
  }

  /** A step that an earlier attempt committed, or that fed one, gives its recorded result. */
  private replay(step: Step): StepDecision | undefined {
    const { row } = this;
    const earlier = row.input.earlierVisit?.(row, step);
    const state = earlier?.state ?? row.input.recorded?.next(row, step);
    if (!state) return undefined;

    noteDerivedBy(row, step);
    return this.conclude(step, { state, wrote: false, publication: undefined }, earlier?.effect ?? 'recorded');
  }

  private fail(step: Step, error: unknown): StepDecision {
    if (error instanceof TimedOut) return afterTimeout(this.row, step, error);
    if (!(error instanceof ValueError)) throw error;
    return this.conclude(step, {
      state: failed(error, maskRefused(this.row.program.type.source, error)),
      wrote: false,
      publication: undefined,
    });
  }

  private conclude(step: Step, { state, wrote, publication }: Performed, replayed?: StepVisit['effect']): StepDecision {
    const { row } = this;
    const effect = replayed ?? (wrote ? 'write' : 'none');

    row.steps[step.slot] = state;
    row.trail.push({ step, iteration: row.iteration, loopCount: row.backwardJumps, state, effect, publication });
    if (wrote) this.work.noteWrite();
    return afterOutcome(row, step, state);
  }

  private settles({ transaction }: StepDecision): boolean {
    return transaction !== 'none' || this.row.program.type.commit === 'step';
  }

  /** Rolls back if the decision says so, and commits otherwise. */
  private *settle(step: Step, { action, transaction }: StepDecision): Flow<Action> {
    if (transaction === 'rollback') {
      yield* this.work.rollback();
      return action;
    }

    try {
      yield this.work.commitRequest(false);
      return action;
    } catch (error) {
      yield* this.afterRefusedCommit(step, error);
      return NEXT_ROW;
    }
  }

  /** A deferred constraint has refused the work, which rejects the row, or its check has timed out. */
  private *afterRefusedCommit(step: Step | undefined, error: unknown): Flow {
    const { row } = this;

    if (error instanceof TimedOut) afterTimeout(row, step, error);
    else if (error instanceof ValueError)
      row.errors.push({ ...failed(error).error, step: step?.name, message: error.message });
    else throw error;

    if (row.jobEnd?.status === 'success') row.jobEnd = undefined;
    yield* this.work.rollback();
  }
}

/** A step that this element skips must not show the last element's row. */
function forgetSteps(row: RowRun, steps: readonly Step[]): void {
  for (const step of steps) {
    row.steps[step.slot] = undefined;
    if ('steps' in step) forgetSteps(row, step.steps);
  }
}
