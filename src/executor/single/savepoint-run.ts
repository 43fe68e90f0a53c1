import type { Step } from '../../definition/step.js';
import { RowFlow } from '../../engine/flow.js';
import { rerunOf } from '../../engine/journal.js';
import { PendingWork } from '../../engine/pending-work.js';
import { NOTHING, type Operation, type Reply, type Request, TimedOut } from '../../engine/requests.js';
import { type RowInput, RowRun } from '../../engine/row-run.js';
import { ConstraintBroken } from '../../engine/step-state.js';
import { DatabaseFault, UNIQUE_VIOLATION, UNNAMED_ERROR } from '../../postgres/error-class.js';
import { ValueError } from '../../values/value.js';
import { noteRefusal } from '../batched/precheck.js';
import { decode } from '../decode.js';
import { encode } from '../encode.js';
import type { Answer } from '../send.js';
import type { Session } from '../session.js';
import { stepFailureOf } from '../step-failure.js';
import type { Unit } from '../unit.js';
import { CallsPending } from '../waiter.js';

/** Runs one unit with the savepoints that let a statement fail and pending work be undone. */
export class SavepointRun {
  private work = new PendingWork();
  /** The savepoint at the last commit, and the one before the last statement. Each is set only when needed. */
  private pendingSaved = false;
  private stepSaved = false;

  /** @param commitsMidRow a commit in mid-flow is to be a real one */
  constructor(
    private readonly session: Session,
    private readonly unit: Unit,
    private readonly commitsMidRow: boolean,
  ) {}

  /** Adds each row to `rows` as it starts. It yields where the transaction is to commit, and goes on in the next. */
  async *run(rows: RowRun[]): AsyncGenerator<void> {
    const { inputs } = this.unit;
    const start = rows.length;
    if (yield* this.runRows(inputs, rows)) return;

    const givenUp = rows.splice(start);
    // An earlier row would meet what a later one has committed, so only the whole transaction can start again.
    if (givenUp.length > 1 && givenUp.some((row) => row.writes().length > 0)) {
      throw new DatabaseFault('stale', 'A row may have lost a race with another transaction.');
    }

    this.undoPending();
    this.work = new PendingWork();
    yield* this.runRows([...givenUp.map(rerunOf), ...inputs.slice(givenUp.length)], rows);
  }

  /** False if they are to run again, because one may have lost a race. */
  private async *runRows(inputs: readonly RowInput[], rows: RowRun[]): AsyncGenerator<void, boolean> {
    for (const [index, input] of inputs.entries()) {
      const row = new RowRun(this.session.plan, input);
      rows.push(row);

      if (!(yield* this.runRow(row, index === inputs.length - 1))) return false;
      if (row.jobEnd) break;
    }
    return true;
  }

  private async *runRow(row: RowRun, closes: boolean): AsyncGenerator<void, boolean> {
    const flow = new RowFlow(row, this.work, closes).run();

    for (let next = flow.next(NOTHING); !next.done; ) {
      const request = next.value;
      let reply: Reply;
      try {
        reply = await this.answer(request);
      } catch (error) {
        if (!(error instanceof ValueError || error instanceof TimedOut)) throw error;
        if (error instanceof ValueError && this.mayBeRace(error.code)) return false;
        next = flow.throw(error);
        continue;
      }

      if (request.kind === 'commit' && request.writes && !request.closing && this.commitsMidRow) yield;
      next = flow.next(reply);
    }
    return true;
  }

  private async answer(request: Request): Promise<Reply> {
    switch (request.kind) {
      case 'wait':
        if (!(await this.session.waiter.waitFor([request]))) throw new CallsPending();
        return NOTHING;
      case 'commit':
        await this.commit(request);
        return NOTHING;
      case 'rollback':
        this.undoPending();
        return NOTHING;
      case 'undoStep':
        this.undoStatement();
        return NOTHING;
      default:
        return this.perform(request);
    }
  }

  private async perform(operation: Operation): Promise<Reply> {
    const { session } = this;
    const elements = encode(session.plan, operation, this.unit.place);

    if (this.stepSaved) session.release('step');
    this.stepSaved = this.pendingSaved && outlivesFailure(operation.step);
    if (this.stepSaved) session.save('step');
    if (!this.pendingSaved) session.save('pending');
    this.pendingSaved = true;

    let answers: Answer[];
    try {
      answers = await session.send([elements]);
    } catch (error) {
      const failure = stepFailureOf(session, operation.step, error);
      if (failure instanceof TimedOut && session.hasShortLimit) throw error;
      if (failure instanceof ConstraintBroken) noteRefusal(session, operation.step, failure);

      this.undoStatement();
      throw failure;
    }
    return decode(session.plan, operation, answers[0] as Answer);
  }

  /** Only a second run can tell whether, say, another program has inserted a key since the row looked for it. */
  private mayBeRace(code: string | undefined): boolean {
    const { plan, history } = this.session;
    const looksFirst = plan.leavesState || plan.locks.some(({ mode }) => mode === 'write');
    const isRacy = code === UNNAMED_ERROR || (code === UNIQUE_VIOLATION && looksFirst);
    const { source } = this.unit.inputs[0] as RowInput;
    if (!isRacy || history.ranAgain.has(source)) return false;

    history.ranAgain.add(source);
    return true;
  }

  private async commit({ writes, closing }: { writes: boolean; closing: boolean }): Promise<void> {
    const { session } = this;

    if (writes && session.plan.defers) {
      const asTrial = session.plan.isolatesRows && !closing && !this.commitsMidRow;
      await session
        .checkDeferred(asTrial ? 'undo' : 'goOn')
        .catch((error: unknown) => Promise.reject(stepFailureOf(session, undefined, error)));
    }

    if (this.pendingSaved) session.release('pending');
    this.pendingSaved = false;
    this.stepSaved = false;
    this.work.markCommitted();
  }

  /** With no savepoint of its own, the statement was the first since the commit, or its failure undoes them all. */
  private undoStatement(): void {
    if (this.stepSaved) this.session.discard('step');
    else this.undoPending();
    this.stepSaved = false;
  }

  private undoPending(): void {
    if (this.pendingSaved) this.session.discard('pending');
    this.pendingSaved = false;
    this.stepSaved = false;
  }
}

/** Earlier work may still be wanted after this step has failed. */
function outlivesFailure(step: Step): boolean {
  return step.outcomes.failure.transaction !== 'rollback' || step.retry !== undefined;
}
