import { RowFlow } from '../engine/flow.js';
import type { PendingWork } from '../engine/pending-work.js';
import { type Flow, NOTHING, type Operation, type Reply, type Request } from '../engine/requests.js';
import { type RowInput, RowRun } from '../engine/row-run.js';
import type { Plan } from '../plan/plan.js';
import { ValueError } from '../values/value.js';
import { type Element, encode } from './encode.js';
import type { Unit } from './unit.js';

type Waiting = Operation | Extract<Request, { kind: 'wait' }>;

/** One row in a group that shares a savepoint, and so can undo nothing by itself. */
export class GroupRow {
  readonly row: RowRun;
  /** What it waits for. Undefined once it has ended or given up. */
  request: Waiting | undefined;
  elements: readonly Element[] = [];
  /** It asked for something that the group cannot do. */
  gaveUp = false;
  /** Since its last commit it has run a step that may have changed a setting or the like. */
  private hasChangedState = false;
  private readonly flow: Flow;

  /** @param index its place in the group */
  constructor(
    private readonly plan: Plan,
    readonly index: number,
    readonly unit: Unit,
    input: RowInput,
    private readonly work: PendingWork,
  ) {
    this.row = new RowRun(plan, input);
    this.flow = new RowFlow(this.row, work, input === unit.inputs.at(-1)).run();
  }

  /** Runs the row up to the next thing that it must wait for. */
  advance(reply: Reply = NOTHING): void {
    this.request = undefined;

    for (let next = this.flow.next(reply); !next.done; ) {
      const request = next.value;

      if (request.kind === 'commit' || request.kind === 'rollback' || request.kind === 'undoStep') {
        this.gaveUp = !this.settles(request);
        if (this.gaveUp) return;
        next = this.flow.next(NOTHING);
        continue;
      }

      try {
        if (request.kind !== 'wait') this.elements = encode(this.plan, request, this.unit.place);
        this.hasChangedState ||= this.plan.steps[request.step.slot]?.changesState === true;
        this.request = request;
        return;
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        next = this.flow.throw(error);
      }
    }
    this.gaveUp = this.row.jobEnd !== undefined && this.unit.inputs.length > 1;
  }

  /** A commit needs no statement, because the group commits as a whole or not at all. Nor does an empty rollback. */
  private settles(request: Exclude<Request, Waiting>): boolean {
    if (request.kind === 'undoStep') return false;
    // The rows of a job that commits as a whole are under way together, so "everything pending" has no meaning yet.
    if (this.unit.inputs.length > 1) return request.kind === 'commit' && request.closing;
    if (request.kind === 'rollback') return !request.writes && !this.hasChangedState;

    this.hasChangedState = false;
    this.work.markCommitted();
    return true;
  }
}
