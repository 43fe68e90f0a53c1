import type { RowInput, RowRun } from '../engine/row-run.js';
import { CarefulRun } from './careful-run.js';
import { forewarn } from './forewarn.js';
import { Group } from './group.js';
import { InTurn } from './in-turn.js';
import type { Session } from './session.js';
import { Together } from './together.js';
import type { Unit } from './unit.js';

/** Rows that run one after another share a savepoint in groups of this many, which bounds what a failure undoes. */
const IN_TURN_GROUP = 50;
/** Where fewer rows than this got by without a clash, sharing statements does not pay. */
const WORTH_SHARING = 8;
const MOST_SAVEPOINTS = 56;
/** A batch works, and so holds its turns, for about this long at most. */
const TIME_BUDGET_MS = 2000;

export interface DriveOptions {
  /** Run every row with its own savepoints. A statement that times out then ends its job, and is not thrown. */
  readonly carefully?: boolean;
  /** Makes commits in mid-flow real. It gets the rows of the job so far, the last of them still under way. */
  readonly checkpoint?: ((rows: readonly RowRun[]) => Promise<void>) | undefined;
}

/**
 * Takes the rows of some jobs through their steps, in the session's transaction, with the result of running them one
 * at a time in order. Gives the rows that ran, by job. It may stop between two jobs: those left out did not run.
 */
export function drive(
  session: Session,
  jobs: readonly (readonly RowInput[])[],
  options: DriveOptions = {},
): Promise<RowRun[][]> {
  return new Driver(session, jobs, options).run();
}

class Driver {
  private readonly units: Unit[] = [];
  private readonly ran: RowRun[][] = [];
  private readonly deadline = performance.now() + TIME_BUDGET_MS;
  /** The most units to try together. It shrinks when rows clash, and grows back. */
  private window = Number.POSITIVE_INFINITY;

  constructor(
    private readonly session: Session,
    private readonly jobs: readonly (readonly RowInput[])[],
    private readonly options: DriveOptions,
  ) {
    const { type, needsCare: always, runsUserCode } = session.plan;
    // A lone row has nothing to share, and the user's SQL may be too slow to try twice.
    const lone = runsUserCode && jobs.length === 1 && jobs[0]?.length === 1;
    const needsCare = Boolean(options.carefully || options.checkpoint) || always || lone;

    for (const [job, rows] of jobs.entries()) {
      const add = (inputs: readonly RowInput[]): unknown =>
        this.units.push({ job, inputs, rows: undefined, needsCare, startsGroup: false });

      if (rows.length === 1 || (type.commit === 'message' && rows.length > 0)) add(rows);
      else for (const row of rows) add([row]);
    }
  }

  async run(): Promise<RowRun[][]> {
    const { units, ran } = this;
    await forewarn(this.session, units);

    for (let next = 0; next < units.length; ) {
      const unit = units[next] as Unit;
      if (ran[unit.job]?.at(-1)?.jobEnd) {
        next++;
        continue;
      }

      const startsJob = next > 0 && unit.job >= ran.length;
      if (startsJob && this.mustStop()) return ran;

      for (const { job, rows } of unit.needsCare ? await this.runCarefully(unit) : await this.runGroup(next)) {
        for (const row of rows ?? []) this.rowsOf(job).push(row);
        next++;
      }
    }

    if (this.jobs.length > 0 && !this.disabled()) this.rowsOf(this.jobs.length - 1);
    return ran;
  }

  private rowsOf(job: number): RowRun[] {
    while (this.ran.length <= job) this.ran.push([]);
    return this.ran[job] as RowRun[];
  }

  private disabled(): boolean {
    return this.ran.at(-1)?.at(-1)?.jobEnd?.status === 'disable';
  }

  private mustStop(): boolean {
    const { keptSavepoints, waitedMs } = this.session;
    // If waiting counted, batches would shrink just when each of them has to queue for its turn.
    return this.disabled() || keptSavepoints >= MOST_SAVEPOINTS || performance.now() - waitedMs > this.deadline;
  }

  private async runCarefully(unit: Unit): Promise<Unit[]> {
    const { checkpoint } = this.options;
    const withEarlier = checkpoint && ((rows: readonly RowRun[]) => checkpoint([...this.rowsOf(unit.job), ...rows]));

    unit.rows = await new CarefulRun(this.session, withEarlier).run(unit);
    return [unit];
  }

  /** Gives the units that it ran, or none if it has instead learnt how to split them. */
  private async runGroup(first: number): Promise<Unit[]> {
    const inTurn = this.session.plan.rowByRow.length > 0 || this.window < WORTH_SHARING;
    const members = this.groupFrom(first, inTurn ? IN_TURN_GROUP : this.window);
    const group = new Group(this.session, members);

    if (inTurn || group.runners.length === 1) await new InTurn(group).run();
    else {
      const tooEarly = await new Together(group).run();
      // Rows that clash within one unit can only go one after another.
      if (tooEarly) this.window = members.indexOf(tooEarly.unit);
    }

    if (!group.close()) return [];
    this.window = Math.max(this.window * 2, WORTH_SHARING);
    return members;
  }

  private groupFrom(first: number, most: number): Unit[] {
    let end = first + 1;
    for (; end < this.units.length && end - first < most; end++) {
      const { needsCare, startsGroup } = this.units[end] as Unit;
      if (needsCare || startsGroup) break;
    }
    return this.units.slice(first, end);
  }
}
