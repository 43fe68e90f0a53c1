import type { Session } from '../batch/session.js';
import { driveChecked } from '../checks/drive-checked.js';
import type { MessageType } from '../definition/message-type.js';
import type { RowInput, RowRun } from '../engine/row-run.js';
import { DatabaseFault } from '../postgres/error-class.js';
import { Lines } from '../postgres/store/lines.js';
import type { MessageRecord, RecordChange, Records } from '../postgres/store/records.js';
import { afterBatch } from './after-batch.js';
import { Attempt } from './attempt.js';
import { type Doubts, doubtsAbout, IN_DOUBT } from './in-doubt.js';
import type { Job } from './job.js';
import { KeyOrder, notBehind, Overtaken, orderKeysOf } from './key-order.js';
import { RowRecords } from './row-records.js';
import type { Settlement } from './settlement.js';
import { conflictRecord, waitingRecord } from './stored.js';
import { CONFLICT, DUPLICATE, hashesOf, rowsToRun, triage } from './triage.js';

const DISABLED: Settlement = { kind: 'disabled' };
const IN_LINE: Settlement = { kind: 'stored' };

export interface BatchOptions {
  readonly carefully: boolean;
  /** Why the jobs are dead letters at once. */
  readonly refusal?: string | undefined;
  /** Sees the rows before they commit. It may throw to undo them. */
  readonly review: (rows: readonly RowRun[][]) => Promise<void>;
}

/** One transaction: claims some jobs, runs those that should run, and records what became of them. */
export class BatchRun {
  /** By job. One that has none is still to run. */
  readonly settlements = new Map<Job, Settlement>();
  ran: readonly RowRun[][] = [];
  published = false;

  private refusal: string | undefined;
  private readonly type: MessageType;
  private readonly rowRecords: RowRecords;
  private readonly attempts: Attempt[] = [];
  /** Copies of a job that runs in this batch. */
  private readonly copies = new Map<Job, Job>();
  private readonly conflicts: RecordChange[] = [];
  /** The keys of jobs that were claimed and did not run. */
  private readonly unclaimed: string[] = [];
  private readonly lines: Lines;
  /** Jobs that wait behind another with their key. */
  private readonly behind: RecordChange[] = [];
  /** The order keys whose line this transaction joins or leaves. */
  private readonly changedLines: string[] = [];

  constructor(
    private readonly session: Session,
    private readonly records: Records,
    private readonly schema: string,
  ) {
    this.type = session.plan.type;
    this.lines = new Lines(schema, this.type.name);
    this.rowRecords = new RowRecords(schema, this.type);
  }

  async run(jobs: readonly Job[], options: BatchOptions): Promise<void> {
    const { session, attempts } = this;
    this.refusal = options.refusal;
    session.begin();

    if (!(await this.claim(jobs))) {
      await session.connection.query('rollback');
      for (const job of jobs) this.settlements.set(job, DISABLED);
      return;
    }

    const commitsEarly = attempts.length === 1 && session.plan.commitsEarly !== 'never';
    const checkpoint = commitsEarly ? (rows: readonly RowRun[]) => this.checkpoint(rows) : undefined;
    const inputs = attempts.map((attempt) => attempt.inputs);

    this.ran = await driveChecked(session, inputs, { carefully: options.carefully, checkpoint });
    await this.record(options);
    await afterBatch(session, this.schema, attempts, this.ran);
    await session.commit();
  }

  /** False if the type is disabled. */
  private async claim(jobs: readonly Job[]): Promise<boolean> {
    const { connection } = this.session;
    const { enabled, known } = await this.session.checked(this.records.claim(connection, hashesOf(jobs)));
    if (!enabled) return false;

    const found = known.length > 0 ? await this.records.lock(connection, known) : [];
    if (found.length < known.length) throw new DatabaseFault('contention', 'A record was purged as it was claimed.');

    const doubts = await doubtsAbout(connection, this.records, jobs);
    const orderKeys = orderKeysOf(jobs);
    const lines = orderKeys.size > 0 ? await this.lines.ends(connection, orderKeys) : new Map();
    this.changedLines.push(...lines.keys());

    const records = new Map(found.map((record) => [record.key, record]));
    this.sort(jobs, records, new KeyOrder(lines), doubts);
    return true;
  }

  private sort(
    jobs: readonly Job[],
    known: ReadonlyMap<string, MessageRecord>,
    order: KeyOrder,
    { inDoubt, lost }: Doubts,
  ): void {
    const running = new Map<string, Job>();

    for (const job of jobs) {
      const record = known.get(job.key);
      const verdict = record ? triage(job, record) : 'run';
      const first = running.get(job.key);

      if (verdict !== 'run') order.skip(job);

      if (verdict === 'conflict') {
        this.conflicts.push(conflictRecord(job));
        this.settlements.set(job, { kind: 'dead', reason: CONFLICT });
      } else if (verdict !== 'run') this.settlements.set(job, verdict);
      else if (!record && lost.has(job)) {
        this.unclaimed.push(job.key);
        this.settlements.set(job, DUPLICATE);
      } else if (!first) {
        running.set(job.key, job);
        if (inDoubt.has(job)) this.attempt(job, record, IN_DOUBT);
        else this.runOrWait(job, record, order);
      } else if (first.bodyHash === job.bodyHash) this.copies.set(job, first);
      // With another body, it waits for the next transaction to see what became of the first.
    }
  }

  private runOrWait(job: Job, record: MessageRecord | undefined, order: KeyOrder): void {
    const place = order.place(job);
    if (place === 'run') {
      this.attempt(job, record, this.refusal ?? rowsToRun(this.type, job, record));
      return;
    }

    // One that is due though it does not head its line would be taken over and over.
    if (place === 'join' || record?.dueInMs !== null) this.behind.push(waitingRecord(job, record));
    this.settlements.set(job, IN_LINE);
  }

  private attempt(job: Job, record: MessageRecord | undefined, rows: readonly RowInput[] | string): void {
    this.attempts.push(new Attempt(this.type, job, record, rows, this.rowRecords));
  }

  private async checkpoint(rows: readonly RowRun[]): Promise<void> {
    const { session } = this;
    const attempt = this.attempts[0] as Attempt;

    this.changedLines.push(...orderKeysOf([attempt.job]));
    await this.write([attempt.checkpoint(rows)]);
    await session.commit();

    session.begin();
    const held = await session.checked(this.records.relock(session.connection, attempt.job.key, attempt.version));
    if (!held) throw new DatabaseFault('contention', 'Another worker has taken the message over.');
  }

  private async record({ review }: BatchOptions): Promise<void> {
    const changes: RecordChange[] = [];
    let disabling: string | undefined;

    for (const [index, attempt] of this.attempts.entries()) {
      const rows = this.ran[index];
      if (!rows) {
        if (!attempt.record) this.unclaimed.push(attempt.job.key);
        if (disabling !== undefined) this.settlements.set(attempt.job, DISABLED);
        continue;
      }

      const { settlement, change } = attempt.finish(rows);
      this.settlements.set(attempt.job, settlement);
      if (change) changes.push(change);
      if (settlement.kind === 'disabled') disabling = change?.reason ?? '';
    }

    if (changes.some(({ orderKey }) => orderKey !== undefined)) this.checkOrder();

    for (const [copy, first] of this.copies) {
      const settlement = this.settlements.get(first);
      if (settlement) this.settlements.set(copy, forCopy(copy, settlement));
    }

    const others = this.unclaimed.length + this.conflicts.length + this.behind.length;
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
    const { session, records } = this;
    session.liftLimits();

    const [published] = await session.checked(
      Promise.all([
        this.rowRecords.write(session.connection),
        records.write(session.connection, [...changes, ...this.behind.splice(0)]),
        records.write(session.connection, this.conflicts, 'keep'),
        records.unclaim(session.connection, this.unclaimed.splice(0)),
        disabling !== undefined && records.disableType(session.connection, disabling),
        this.lines.advance(session.connection, this.changedLines),
      ]),
    );
    this.published ||= published;
  }
}

/** The first may have come over a link that has since broken, so that only the copy can still tell the broker. */
function forCopy({ incoming }: Job, first: Settlement): Settlement {
  const isOpen = first.kind === 'disabled' || (first.kind === 'retry' && !first.stored);
  return isOpen || (first.kind === 'dead' && incoming.redelivered) ? first : DUPLICATE;
}
