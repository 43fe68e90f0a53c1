import type { RowInput, RowRun } from '../engine/row-run.js';
import { ReadTooMuch } from '../postgres/statement-batch.js';
import { BatchedRun } from './batched/batched-run.js';
import { insertAll } from './batched/insert-all.js';
import { precheck } from './batched/precheck.js';
import { ClockSpacing } from './clock-spacing.js';
import { Group } from './group.js';
import type { Session } from './session.js';
import { SavepointRun } from './single/savepoint-run.js';
import { SequentialRun } from './single/sequential-run.js';
import { type Unit, unitOf } from './unit.js';

/** Rows that run one after another share a savepoint in groups of this many, which bounds what a failure undoes. */
const SEQUENTIAL_GROUP = 50;
/** Where fewer rows than this got by without a clash, sharing statements does not pay. */
const WORTH_SHARING = 8;
/** Past 64 savepoints, a transaction slows the whole server. */
const MOST_SAVEPOINTS = 56;
/** A batch works, and so holds its locks, for about this long at most. */
const TIME_BUDGET_MS = 250;
/** A transaction ends once its rows hold this much of what they read. A group that reads twice as much is undone. */
const READ_BUDGET_BYTES = 16 * 1024 * 1024;

export interface Work {
  /** The rows to run, by job. */
  readonly jobs: readonly (readonly RowInput[])[];
  /** For a job that its checks have refused, the rows that stand in place of its run. */
  readonly refused?: readonly (RowRun[] | undefined)[] | undefined;
  /** Where within a job the caller can commit. It can always do so between two jobs. */
  readonly commits?: 'betweenRows' | 'anywhere' | undefined;
  /** Run every row with its own savepoints. A statement that times out then ends its job, and is not thrown. */
  readonly withSavepoints?: boolean | undefined;
  /** It is one job, and no metric or span asks which steps its rows took. */
  readonly isLoad?: boolean | undefined;
}

export interface Progress {
  /** The rows that have run so far, by job. Jobs that are left out have not begun, and are not to. */
  readonly ran: readonly RowRun[][];
  /** Set if the last job wants a commit before it goes on. With `midRow` its last row is still under way. */
  readonly pause: 'betweenRows' | 'midRow' | undefined;
}

/** Takes the rows of some jobs through their steps, with the result of running them one at a time, in order. */
export class Execution {
  private readonly units: Unit[] = [];
  private readonly ran: RowRun[][] = [];
  private readonly pauses = this.run();
  /** The most units to try together. It shrinks when rows clash, and grows back. */
  private window = Number.POSITIVE_INFINITY;
  /** Of the transaction: its first unit, its start, and where its connection's count of bytes stood. */
  private first = 0;
  private startedAt = 0;
  private startBytes = 0;

  constructor(
    private readonly session: Session,
    private readonly work: Work,
  ) {
    const { plan, history } = session;
    const { jobs, refused } = work;
    // A lone row has nothing to share. The user's statement may be too slow to try twice, and a failure may come again.
    const lone = jobs.length === 1 && jobs[0]?.length === 1 ? jobs[0][0] : undefined;
    const isRisky =
      lone !== undefined && (history.suspects.has(lone.source) || plan.steps.some((step) => step?.kind === 'sql'));
    const needsSavepoints = Boolean(work.withSavepoints) || this.commitsMidRow || plan.needsSavepoints || isRisky;

    jobs.forEach((rows, job) => {
      if (refused?.[job]) return;

      const isOneUnit = rows.length === 1 || (plan.type.commit === 'message' && rows.length > 0);
      if (isOneUnit) this.units.push(unitOf(job, rows, needsSavepoints));
      else for (const row of rows) this.units.push(unitOf(job, [row], needsSavepoints));
    });
    if (plan.clock.kind !== 'shared' && !plan.isolatesRows && this.units.length > 1) this.separateByKey();
  }

  /** Runs up to the next commit. After a pause, commit, begin the next transaction and call it again. */
  async next(): Promise<Progress> {
    const { value: pause } = await this.pauses.next();
    return { ran: this.ran, pause };
  }

  private get commitsMidRow(): boolean {
    return this.work.commits === 'anywhere' && this.session.plan.commitsEarly !== 'never';
  }

  private async *run(): AsyncGenerator<NonNullable<Progress['pause']>, undefined> {
    const { session, units, ran, work } = this;
    this.startTransaction(0);
    const mayInsertAll = work.isLoad && !units[0]?.needsSavepoints;
    const inserted = mayInsertAll && (await insertAll(session, work.jobs[0] ?? []));
    if (inserted) return void ran.push(inserted);

    await precheck(session, units);

    for (let next = 0; next < units.length; ) {
      const unit = units[next] as Unit;
      if (ran[unit.job]?.at(-1)?.jobEnd) {
        next++;
        continue;
      }

      const startsJob = unit.job >= ran.length;
      if (next > this.first && startsJob && (this.isFull(next) || this.isOverdue() || this.hasDisabled())) return;
      if (next > this.first && !startsJob && work.commits && this.isFull(next)) {
        yield 'betweenRows';
        this.startTransaction(next);
      }

      if (unit.needsSavepoints) {
        unit.place = next - this.first;
        for await (const _ of new SavepointRun(session, unit, this.commitsMidRow).run(this.rowsOf(unit.job))) {
          yield 'midRow';
          this.startTransaction(next);
        }
        next++;
      } else {
        next += await this.runGroup(next);
      }
    }

    if (work.jobs.length > 0 && !this.hasDisabled()) this.rowsOf(work.jobs.length - 1);
  }

  private startTransaction(first: number): void {
    this.first = first;
    this.startedAt = performance.now() - this.session.waitedMs;
    this.startBytes = this.session.connection.meter.bytes;
  }

  private rowsOf(job: number): RowRun[] {
    while (this.ran.length <= job) this.ran.push(this.work.refused?.[this.ran.length] ?? []);
    return this.ran[job] as RowRun[];
  }

  private addRow(job: number, row: RowRun): void {
    // Most jobs have one row, and a list that starts empty makes room for seventeen.
    if (job === this.ran.length) this.ran.push([row]);
    else this.rowsOf(job).push(row);
  }

  private hasDisabled(): boolean {
    return this.ran.at(-1)?.at(-1)?.jobEnd?.status === 'disable';
  }

  /** If waiting counted, batches would shrink just when each of them has to queue for its locks. */
  private isOverdue(): boolean {
    return performance.now() - this.session.waitedMs > this.startedAt + TIME_BUDGET_MS;
  }

  /** Whether the transaction, which has run some units, should commit before this one. */
  private isFull(next: number): boolean {
    const { plan, keptSavepoints, connection } = this.session;
    // Keys that the messages do not show are compared only within a group.
    const mayMeetUnpredicted =
      plan.clock.kind !== 'shared' && (!plan.predictsKeys || plan.clock.kind === 'separateInserts');

    return (
      plan.isolatesRows ||
      mayMeetUnpredicted ||
      (this.units[next] as Unit).startsTransaction ||
      keptSavepoints >= MOST_SAVEPOINTS ||
      connection.meter.bytes - this.startBytes >= READ_BUDGET_BYTES / 2
    );
  }

  private separateByKey(): void {
    const spacing = new ClockSpacing(this.session.plan, this.session.history);

    for (const unit of this.units) {
      if (spacing.admits(unit.inputs)) continue;
      unit.startsTransaction = true;
      spacing.remember();
      spacing.clear();
      spacing.admits(unit.inputs);
    }
    spacing.remember();
  }

  /** Gives the number of units that it ran: none if it has instead learnt how to split them. */
  private async runGroup(first: number): Promise<number> {
    const { session } = this;
    const { plan, history } = session;
    const { meter } = session.connection;

    const isSequential = plan.singleReasons.length > 0 || (this.window < WORTH_SHARING && plan.clock.kind === 'shared');
    const most = plan.isolatesRows ? 1 : isSequential ? SEQUENTIAL_GROUP : this.window;
    const units = this.groupFrom(first, Math.min(most, READ_BUDGET_BYTES / history.bytesPerUnit));
    const group = new Group(session, units, this.units.length === 1 && session.mayTrail);
    const bytesBefore = meter.bytes;

    try {
      if (group.members.length > 1) meter.limit = bytesBefore + 2 * READ_BUDGET_BYTES;
      if (isSequential || group.members.length === 1) await new SequentialRun(group).run();
      else {
        const tooEarly = await new BatchedRun(group).run();
        // Rows that clash within one unit can only go one after another.
        if (tooEarly) this.window = units.indexOf(tooEarly.unit);
        if (this.window === 0 && plan.clock.kind !== 'shared') (units[0] as Unit).needsSavepoints = true;
      }
    } catch (error) {
      if (!(error instanceof ReadTooMuch)) throw error;
      group.aborted = true;
      if (units.length === 1) (units[0] as Unit).needsSavepoints = true;
    } finally {
      meter.limit = Number.POSITIVE_INFINITY;
    }

    history.bytesPerUnit = (meter.bytes - bytesBefore) / units.length;
    if (!group.close()) {
      meter.bytes = bytesBefore;
      return 0;
    }

    for (const { unit, row } of group.members) this.addRow(unit.job, row);
    this.window = Math.max(this.window * 2, WORTH_SHARING);
    return units.length;
  }

  private groupFrom(first: number, most: number): Unit[] {
    let end = first + 1;
    for (; end < this.units.length && end - first + 1 <= most; end++) {
      const { needsSavepoints, startsGroup, startsTransaction } = this.units[end] as Unit;
      if (needsSavepoints || startsGroup || startsTransaction) break;
    }

    const units = this.units.slice(first, end);
    for (const [index, unit] of units.entries()) unit.place = first - this.first + index;
    return units;
  }
}
