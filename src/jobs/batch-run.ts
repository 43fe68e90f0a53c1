import type { Session } from '../batch/session.js';
import { driveChecked } from '../checks/drive-checked.js';
import type { MessageType } from '../definition/message-type.js';
import type { RowRun } from '../engine/row-run.js';
import { DatabaseFault } from '../postgres/error-class.js';
import { Lines } from '../postgres/store/lines.js';
import type { RecordChange, Records } from '../postgres/store/records.js';
import { Admission } from './admission.js';
import { afterBatch } from './after-batch.js';
import { Attempt } from './attempt.js';
import type { Job } from './job.js';
import { notBehind, Overtaken, orderKeysOf } from './key-order.js';
import { RowRecords } from './row-records.js';
import type { Settlement } from './settlement.js';
import { DUPLICATE, rowsToRun } from './triage.js';

const DISABLED: Settlement = { kind: 'disabled' };

export interface BatchOptions {
  readonly carefully: boolean;
  /** Why the jobs are dead letters at once. */
  readonly refusal?: string | undefined;
  readonly onRan?: (() => void) | undefined;
  /** Sees the rows before they commit. It may throw to undo them. */
  readonly review: (rows: readonly RowRun[][]) => Promise<void>;
}

/** One transaction: claims some jobs, runs those that should run, and records what became of them. */
export class BatchRun {
  /** By job. One that has none is still to run. */
  readonly settlements: Map<Job, Settlement>;
  ran: readonly RowRun[][] = [];
  published = false;

  private readonly type: MessageType;
  private readonly rowRecords: RowRecords;
  private readonly attempts: Attempt[] = [];
  private readonly lines: Lines;
  private readonly admission: Admission;

  constructor(
    private readonly session: Session,
    private readonly records: Records,
    private readonly schema: string,
  ) {
    this.type = session.plan.type;
    this.lines = new Lines(schema, this.type.name);
    this.admission = new Admission(records, this.lines);
    this.settlements = this.admission.settlements;
    this.rowRecords = new RowRecords(schema, this.type);
  }

  async run(jobs: readonly Job[], options: BatchOptions): Promise<void> {
    const { session, attempts, admission, type } = this;
    session.begin();

    if (!(await session.checked(admission.claim(session.connection, jobs)))) {
      await session.connection.rollback();
      for (const job of jobs) this.settlements.set(job, DISABLED);
      return;
    }

    for (const { job, record, refusal } of admission.admitted) {
      const rows = refusal ?? options.refusal ?? rowsToRun(type, job, record);
      attempts.push(new Attempt(type, job, record, rows, this.rowRecords));
    }

    const commitsEarly = attempts.length === 1 && session.plan.commitsEarly !== 'never';
    const checkpoint = commitsEarly ? (rows: readonly RowRun[]) => this.checkpoint(rows) : undefined;
    const inputs = attempts.map((attempt) => attempt.inputs);

    this.ran = await driveChecked(session, inputs, { carefully: options.carefully, checkpoint });
    options.onRan?.();
    await this.record(options);
    await afterBatch(session, this.schema, attempts, this.ran);
    await session.commit();
  }

  private async checkpoint(rows: readonly RowRun[]): Promise<void> {
    const { session, admission } = this;
    const attempt = this.attempts[0] as Attempt;

    admission.changedLines.push(...orderKeysOf([attempt.job]));
    await this.write([attempt.checkpoint(rows)]);
    await session.commit();

    session.begin();
    const held = await session.checked(this.records.relock(session.connection, attempt.job.key, attempt.version));
    if (!held) throw new DatabaseFault('contention', 'Another worker has taken the message over.');
  }

  private async record({ review }: BatchOptions): Promise<void> {
    const { admission } = this;
    const changes: RecordChange[] = [];
    let disabling: string | undefined;

    for (const [index, attempt] of this.attempts.entries()) {
      const rows = this.ran[index];
      if (!rows) {
        if (!attempt.record) admission.unclaimed.push(attempt.job.key);
        if (disabling !== undefined) this.settlements.set(attempt.job, DISABLED);
        continue;
      }

      const { settlement, change } = attempt.finish(rows);
      this.settlements.set(attempt.job, settlement);
      if (change) changes.push(change);
      if (settlement.kind === 'disabled') disabling = change?.reason ?? '';
    }

    if (changes.some(({ orderKey }) => orderKey !== undefined)) this.checkOrder();

    for (const [copy, first] of admission.copies) {
      const settlement = this.settlements.get(first);
      if (settlement) this.settlements.set(copy, forCopy(copy, settlement));
    }

    const others = admission.unclaimed.length + admission.conflicts.length + admission.behind.length;
    if (changes.length + others === 0 && this.rowRecords.empty) return;
    await this.write(changes, disabling);
    await review(this.ran);
  }

  private checkOrder(): void {
    const ran = this.attempts.slice(0, this.ran.length).map(({ job }) => job);
    const isRetrying = (job: Job) => this.settlements.get(job)?.kind === 'retry';
    if (notBehind(ran, isRetrying).length < ran.length) throw new Overtaken(ran.filter(isRetrying));
  }

  private async write(changes: readonly RecordChange[], disabling?: string): Promise<void> {
    const { session, records, admission } = this;
    session.liftLimits();

    const [published] = await session.checked(
      Promise.all([
        this.rowRecords.write(session.connection),
        records.close(session.connection, changes.filter(isClosing)),
        records.write(session.connection, [
          ...changes.filter((change) => !isClosing(change)),
          ...admission.behind.splice(0),
        ]),
        records.write(session.connection, admission.conflicts, 'keep'),
        records.unclaim(session.connection, admission.unclaimed.splice(0)),
        disabling !== undefined && records.disableType(session.connection, disabling),
        this.lines.advance(session.connection, admission.changedLines),
      ]),
    );
    this.published ||= published;
  }
}

function isClosing({ status, body }: RecordChange): boolean {
  return status === 'succeeded' && body === undefined;
}

/** The first may have come over a link that has since broken, so that only the copy can still tell the broker. */
function forCopy({ incoming }: Job, first: Settlement): Settlement {
  const isOpen = first.kind === 'disabled' || (first.kind === 'retry' && !first.stored);
  return isOpen || (first.kind === 'dead' && incoming.redelivered) ? first : DUPLICATE;
}
