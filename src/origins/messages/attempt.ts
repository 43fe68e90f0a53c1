import type { MessageType } from '../../definition/message-type.js';
import { type JobResult, resultOf } from '../../engine/job-result.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import { LEASE_MS } from '../../store/lease.js';
import { envelopeText } from '../../store/messages/envelope.js';
import type { MessageRecord, RecordChange } from '../../store/messages/records.js';
import { type RowRecords, storable } from '../../store/row-records.js';
import { delayAfter } from '../../util/retry.js';
import type { Job } from './job.js';
import type { Settlement } from './settlement.js';

const NO_ROWS: readonly RowRun[] = [];
const SUCCEEDED: Settlement = { kind: 'succeeded' };

/** One attempt at one job: turns the rows that ran into its record and its settlement. */
export class Attempt {
  readonly inputs: readonly RowInput[];
  /** Of its record. */
  version: number;
  /** It has committed before its end. */
  hasPaused = false;
  private readonly number: number;
  private readonly refusal: string | undefined;
  /** The rows that this attempt rejected before one of its transactions was undone. They are not run twice. */
  private readonly earlier: readonly RowRun[];
  private noted = 0;
  private reached: number;
  /** The rows before this one are on record. */
  private saved = 0;
  /** The rows that have committed in mid-flow, and so have a journal. */
  private journaled: Set<number> | undefined;

  /** @param rows those to run, or why the job is a dead letter at once */
  constructor(
    private readonly type: MessageType,
    readonly job: Job,
    readonly record: MessageRecord | undefined,
    rows: readonly RowInput[] | string,
    private readonly rowRecords: RowRecords,
  ) {
    const earlier = job.interrupted?.version === record?.version ? job.interrupted?.rows : undefined;
    const lastEnded = earlier?.at(-1)?.rowNumber ?? 0;
    const inputs = typeof rows === 'string' ? [] : rows;

    this.earlier = earlier ?? NO_ROWS;
    this.inputs = earlier ? inputs.filter(({ source }) => source.number > lastEnded) : inputs;
    this.refusal = typeof rows === 'string' ? rows : undefined;
    this.number = (record?.attempts ?? 0) + 1;
    this.reached = record?.reached ?? 0;
    this.version = record?.version ?? 1;
  }

  /** The record at a commit within the job, as a crash would find it. */
  pause(rows: readonly RowRun[], isMidRow: boolean): RecordChange {
    this.saveRows(rows, isMidRow ? rows.length - 1 : rows.length);
    if (isMidRow) {
      this.journaled = (this.journaled ?? new Set()).add((rows.at(-1) as RowRun).rowNumber);
      this.rowRecords.addProgress(this.job.key, rows.at(-1) as RowRun);
    }
    this.hasPaused = true;
    this.version++;

    const stored = this.mustBeStored;
    return this.change({
      status: 'retrying',
      attempts: this.number - 1,
      stored,
      dueInMs: stored ? LEASE_MS : undefined,
    });
  }

  /** Call it once a commit within the job has gone through. */
  notePaused(rows: readonly RowRun[]): void {
    const { job, version } = this;
    const ended = (this.noted > 0 ? job.interrupted?.rows : undefined) ?? [...this.earlier];
    for (const row of rows.slice(this.noted, this.saved)) if (row.rejected) ended.push(row);
    this.noted = this.saved;

    job.interrupted = { version, rows: ended };
    if (job.storedVersion !== undefined) job.storedVersion = version;
  }

  /** No change is needed where the claim already says it all. */
  finish(rows: readonly RowRun[]): { settlement: Settlement; change?: RecordChange } {
    this.saveRows(rows, rows.length);
    const all = this.earlier.length > 0 ? [...this.earlier, ...rows] : rows;
    const result = this.resultOf(all);
    const { status, step, code, row } = result;

    if (result.ended && (status === 'success' || status === 'failed')) {
      this.rowRecords.addError(this.job.key, this.number, row, 'fatal', { step, code, message: result.reason });
    }
    if (status === 'success') return this.succeed(all);

    const reason = storable(this.type, row, result.reason);
    const cause = { reason, step, code };
    if (status === 'failed') {
      const settlement = { kind: 'dead', reason, ...(step && { step }), ...(code && { code }) } as const;
      return { settlement, change: this.change({ status: 'dead', ...cause }) };
    }

    if (status === 'disable') {
      const stored = this.job.storedVersion !== undefined;
      const change = this.change({ status: 'waiting', attempts: this.number - 1, stored, dueInMs: 0, ...cause });
      return { settlement: { kind: 'disabled' }, change };
    }

    const delayMs = delayAfter(this.type.retry, this.number);
    // The head of a key queue waits in Postgres, where the messages behind it will be.
    const stored = this.mustBeStored || this.job.orderKey !== undefined;
    return {
      settlement: { kind: 'retry', delayMs, stored },
      change: this.change({ status: 'retrying', stored, dueInMs: delayMs, ...cause }),
    };
  }

  /** The least version that its record has once the result has committed. */
  get finalVersion(): number {
    return this.record || this.hasPaused ? this.version + 1 : 1;
  }

  /** A broker's copy of a message with no id could not be matched to its record after a crash. */
  private get mustBeStored(): boolean {
    return this.job.storedVersion !== undefined || this.job.id === null;
  }

  private resultOf(rows: readonly RowRun[]): JobResult {
    if (this.refusal !== undefined) {
      return { status: 'failed', step: undefined, reason: this.refusal, row: undefined, ended: true };
    }

    const result = resultOf(rows);
    if (result.status !== 'retry' || this.number < this.type.retry.attempts) return result;
    return { ...result, status: 'failed', reason: `Gave up after ${this.number} attempts: ${result.reason}` };
  }

  private succeed(rows: readonly RowRun[]): { settlement: Settlement; change?: RecordChange } {
    // A rejected row may be recycled, and may then read its message.
    if (this.type.keepBodyMs > 0 || rows.some(({ rejected }) => rejected))
      return { settlement: SUCCEEDED, change: this.change({ status: 'succeeded' }) };
    if (!this.record && this.version === 1) return { settlement: SUCCEEDED };

    return { settlement: SUCCEEDED, change: this.bareChange('succeeded') };
  }

  private saveRows(rows: readonly RowRun[], end: number): void {
    const fresh = this.saved === 0 && end === rows.length ? rows : rows.slice(this.saved, end);
    this.reached = Math.max(this.reached, fresh.findLast(({ finished }) => finished)?.rowNumber ?? 0);
    this.saved = end;

    for (const row of fresh) {
      const ranBefore = this.record !== undefined || this.journaled?.has(row.rowNumber) === true;
      // Until the job ends, any later row may yet finish.
      const passed = row.rowNumber <= this.reached || end < this.inputs.length;
      this.rowRecords.addRow(this.job.key, this.number, row, { ranBefore, passed });
    }
  }

  private change(values: Partial<RecordChange> & Pick<RecordChange, 'status'>): RecordChange {
    const { incoming, orderKey, tracked } = this.job;
    return {
      ...this.bareChange(values.status),
      orderKey: values.stored ? orderKey : undefined,
      tracked,
      body: incoming.body,
      envelope: envelopeText(incoming),
      ...values,
    };
  }

  /** The record keeps nothing of the message. */
  private bareChange(status: RecordChange['status']): RecordChange {
    const { key, bodyHash } = this.job;
    return { key, bodyHash, status, attempts: this.number, reached: this.reached, stored: false };
  }
}
