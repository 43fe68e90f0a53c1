import type { Step } from '../definition/step.js';
import { RowFlow } from '../engine/flow.js';
import { PendingWork } from '../engine/pending-work.js';
import { NOTHING, type Operation, type Reply, type Request, TimedOut } from '../engine/requests.js';
import { RowRun } from '../engine/row-run.js';
import { ConstraintBroken } from '../engine/step-state.js';
import { ValueError } from '../values/value.js';
import { decode } from './decode.js';
import { encode } from './encode.js';
import { failureOf } from './failure.js';
import { noteRefusal } from './forewarn.js';
import type { Answer } from './send.js';
import type { Session } from './session.js';
import type { Unit } from './unit.js';

/** Makes a commit in mid-flow a real one. It leaves the session in a new transaction. */
export type Checkpoint = (rows: readonly RowRun[]) => Promise<void>;

/** Runs one unit with the savepoints that let a statement fail and pending work be undone. */
export class CarefulRun {
  private readonly work = new PendingWork();
  private readonly rows: RowRun[] = [];
  /** The savepoint at the last commit, and the one before the last statement. Each is set only when needed. */
  private pendingSaved = false;
  private stepSaved = false;

  constructor(
    private readonly session: Session,
    private readonly checkpoint: Checkpoint | undefined,
  ) {}

  async run({ inputs }: Unit): Promise<RowRun[]> {
    for (const [index, input] of inputs.entries()) {
      const row = new RowRun(this.session.plan, input);
      this.rows.push(row);

      const flow = new RowFlow(row, this.work, index === inputs.length - 1).run();
      for (let next = flow.next(NOTHING); !next.done; ) {
        next = await this.answer(next.value).then(
          (reply) => flow.next(reply),
          (error: unknown) =>
            error instanceof ValueError || error instanceof TimedOut ? flow.throw(error) : Promise.reject(error),
        );
      }
      if (row.jobEnd) break;
    }
    return this.rows;
  }

  private async answer(request: Request): Promise<Reply> {
    switch (request.kind) {
      case 'wait':
        await this.session.outlast(request.until);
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
    const elements = encode(session.plan, operation);

    if (this.stepSaved) session.release('step');
    this.stepSaved = this.pendingSaved && outlivesFailure(operation.step);
    if (this.stepSaved) session.save('step');
    if (!this.pendingSaved) session.save('pending');
    this.pendingSaved = true;

    let answers: Answer[];
    try {
      answers = await session.send([elements]);
    } catch (error) {
      const failure = failureOf(session, operation.step, error);
      if (failure instanceof ConstraintBroken) noteRefusal(session.plan, operation.step, failure);
      this.undoStatement();
      throw failure;
    }
    return decode(session.plan, operation, answers[0] as Answer);
  }

  private async commit({ writes, closing }: { writes: boolean; closing: boolean }): Promise<void> {
    const { session } = this;
    if (writes && session.plan.deferred.length > 0) {
      await session.checkDeferred().catch((error: unknown) => Promise.reject(failureOf(session, undefined, error)));
    }

    if (this.pendingSaved) session.release('pending');
    this.pendingSaved = false;
    this.stepSaved = false;
    this.work.markCommitted();

    if (writes && !closing) await this.checkpoint?.(this.rows);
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
