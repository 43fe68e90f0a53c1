import { PendingWork } from '../engine/pending-work.js';
import { Runner } from './runner.js';
import type { Session } from './session.js';
import type { Unit } from './unit.js';

const GROUP_SAVEPOINT = 'together';

/** Units that run under one savepoint, in the hope that nothing goes wrong. If anything does, none of it counts. */
export class Group {
  readonly runners: Runner[] = [];
  /** Something went wrong. The units say what to do about it. */
  spoiled = false;
  private readonly works: PendingWork[] = [];
  private saved = false;

  constructor(
    readonly session: Session,
    private readonly units: readonly Unit[],
  ) {
    for (const unit of units) {
      const work = new PendingWork();
      if (unit.inputs.length > 1) this.works.push(work);

      for (const input of unit.inputs)
        this.runners.push(new Runner(session.plan, this.runners.length, unit, input, work));
    }
  }

  /** Call before each statement. */
  save(): void {
    if (this.saved) return;

    this.saved = true;
    this.session.save(GROUP_SAVEPOINT);
    this.session.setStrict(true);
  }

  blame(runner: Runner): void {
    runner.unit.needsCare = true;
    this.spoiled = true;
  }

  /** Call when a row has advanced. */
  check(runner: Runner): void {
    if (runner.gaveUp) this.blame(runner);

    const { jobEnd } = runner.row;
    const next = jobEnd && !runner.request && this.runners[runner.index + 1]?.unit;
    if (!next || next === runner.unit || (next.job !== runner.unit.job && jobEnd.status !== 'disable')) return;

    // Rows that should never have run are under way.
    next.startsGroup = true;
    this.spoiled = true;
  }

  /** Keeps the group's work and hands each unit its rows, or undoes it all. */
  close(): boolean {
    if (this.spoiled) {
      if (this.saved) this.session.discard(GROUP_SAVEPOINT);
      return false;
    }

    if (this.runners.some(({ request }) => request)) throw new Error('A group ended with a row still under way.');
    if (this.saved) {
      this.session.setStrict(false);
      this.session.release(GROUP_SAVEPOINT);
    }
    for (const work of this.works) work.markCommitted();
    for (const unit of this.units) unit.rows = [];
    for (const { unit, row } of this.runners) unit.rows?.push(row);
    return true;
  }
}
