import { PendingWork } from '../engine/pending-work.js';
import { ConstraintBroken } from '../engine/step-state.js';
import { GroupRow } from './group-row.js';
import { WrongAssumption } from './in-flight.js';
import type { Session } from './session.js';
import type { Unit } from './unit.js';

const GROUP_SAVEPOINT = 'together';

/** Units that run under one savepoint, in the hope that nothing goes wrong. If anything does, none of it counts. */
export class Group {
  readonly members: GroupRow[] = [];
  /** Something went wrong. The units say what to do about it. */
  aborted = false;
  private readonly works: PendingWork[] = [];
  hasStatements = false;

  /** @param trails it is all that its transaction runs, and so needs no savepoint, nor to hear of its last statements */
  constructor(
    readonly session: Session,
    units: readonly Unit[],
    readonly trails: boolean,
  ) {
    for (const unit of units) {
      const work = new PendingWork();
      if (unit.inputs.length > 1) this.works.push(work);

      for (const input of unit.inputs)
        this.members.push(new GroupRow(session.plan, this.members.length, unit, input, work));
    }
  }

  /** Call before each statement. */
  save(): void {
    if (this.hasStatements) return;

    this.hasStatements = true;
    if (this.trails) this.session.beginSteps();
    else this.session.save(GROUP_SAVEPOINT);
    this.session.setStrict(true);
  }

  /** @param failure what its statement met, if it got that far */
  blame(member: GroupRow, failure?: unknown): void {
    if (failure) this.session.history.suspects.add(member.row.input.source);
    if (failure instanceof ConstraintBroken && failure.check.kind === 'unique') {
      // The key may hold the transaction's time, which an earlier row has used.
      member.unit.startsTransaction ||= this.session.plan.clock.kind !== 'shared';
    }
    member.unit.needsSavepoints = true;
    this.aborted = true;
  }

  /** Call when a row has advanced. */
  check(member: GroupRow): void {
    if (member.gaveUp) this.blame(member);

    const { jobEnd } = member.row;
    const next = jobEnd && !member.request && this.members[member.index + 1]?.unit;
    if (!next || next === member.unit || (next.job !== member.unit.job && jobEnd.status !== 'disable')) return;

    // Rows that should never have run are under way.
    next.startsGroup = true;
    this.aborted = true;
  }

  /** Keeps the group's work, or undoes it all. */
  close(): boolean {
    if (this.aborted) {
      if (this.hasStatements && this.trails) throw new WrongAssumption();
      if (this.hasStatements) this.session.discard(GROUP_SAVEPOINT);
      return false;
    }

    if (this.members.some(({ request }) => request)) throw new Error('A group ended with a row still under way.');
    if (this.hasStatements && !this.trails) {
      this.session.setStrict(false);
      this.session.release(GROUP_SAVEPOINT);
    }
    for (const work of this.works) work.markCommitted();
    return true;
  }
}
