import { createHash, type Hash } from 'node:crypto';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import { UsageError } from '../../errors/usage-error.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import type { Queryable } from '../../postgres/connection.js';
import { type SourceRow, TOTAL } from '../../source/source-row.js';
import { typeRow } from '../../source/type-row.js';
import type { BegunRow, LoadPosition, LoadRecord, LoadStatus } from '../../store/loads/load-record.js';
import { storable } from '../../store/row-records.js';
import { parseJson } from '../../values/json/json.js';
import type { ValueObject } from '../../values/value.js';
import { clashOfMend } from '../rejected/committed-work.js';
import { Causes } from './causes.js';
import type { CheckRunner } from './check-runner.js';
import type { RowSource } from './row-source.js';
import type { SourceTable } from './source-table.js';

export interface LoadProgress {
  readonly phase: 'checking' | 'loading';
  readonly rows: number;
  readonly rejected: number;
  /** From 0 to 1, where the size of the source is known. */
  readonly fraction: number | undefined;
}

export interface LoadOptions {
  /** Keeps a fingerprint of the rows. */
  readonly fingerprints: boolean;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: LoadProgress) => void) | undefined;
}

export interface LoadEnding {
  readonly status: Exclude<LoadStatus, 'running'>;
  /** Why it did not reach its last row. */
  readonly reason?: string | undefined;
  /** A row ended the job with `success`. */
  readonly succeeded?: boolean;
  readonly row?: RowRun;
}

export interface LoadState extends LoadPosition {
  readonly fingerprint: Fingerprint | undefined;
}

/** Where a load stands in its source, and how it ended. */
export class LoadCursor {
  readonly causes: Causes;
  /** What has been committed. */
  state: LoadState;
  ending: LoadEnding | undefined;
  private readonly type: MessageType;

  constructor(
    private readonly context: LoadContext,
    private readonly source: RowSource,
    private readonly options: LoadOptions,
  ) {
    this.type = context.pipeline.type;
    this.causes = new Causes(this.type);
    this.state = this.start();
  }

  /** Back to what the record said when this run began. */
  rewind(): void {
    this.state = this.start();
  }

  /** Where the load stands once these rows count. */
  after(inputs: readonly RowInput[], rows: readonly RowRun[]): LoadState {
    const { state } = this;
    const last = rows.findLast((row) => (this.type.commit === 'message' ? row.finished : isDealtWith(row)));
    const reached = (rows.at(-1)?.jobEnd ? last?.rowNumber : inputs.at(-1)?.source.number) ?? state.reached;
    const fingerprint = state.fingerprint?.with(inputs.filter(({ source }) => source.number <= reached));

    let { loaded, rejected } = state;
    for (const row of rows) {
      if (row.finished) loaded++;
      else if (row.rejected) rejected++;
    }
    return { reached, loaded, rejected, fingerprint, digest: fingerprint?.digest ?? null };
  }

  advance(state: LoadState, rows: readonly RowRun[]): void {
    this.state = state;
    for (const row of rows) if (row.rejected) this.causes.add(row);

    const row = rows.at(-1);
    if (row?.jobEnd) {
      const succeeded = row.jobEnd.status === 'success';
      const failed = this.type.commit === 'message' ? 'refused' : 'stopped';
      const reason = storable(this.type, row, row.jobEnd.reason);
      this.ending = { status: succeeded ? 'complete' : failed, reason, succeeded, row };
    } else this.report('loading', state.reached);
  }

  report(phase: LoadProgress['phase'], rows: number): void {
    const { onProgress, signal } = this.options;
    onProgress?.({ phase, rows, rejected: this.state.rejected, fraction: this.source.fraction });
    if (phase === 'checking' || this.type.commit === 'message') signal?.throwIfAborted();
  }

  /** The rows that are still to run. Throws if those before them are not what they were. */
  async *unreached(db: Queryable): AsyncIterable<RowInput[]> {
    const { reached, digest } = this.state;
    let { fingerprint } = this.state;
    let seen = 0;

    const { record } = this.context;
    const begun = fingerprint && record.stored.attempts > 1 ? await record.begunRows(db) : [];

    for await (const inputs of this.source.read(db)) {
      const passed = seen < reached ? inputs.filter(({ source }) => source.number <= reached) : [];
      seen = inputs.at(-1)?.source.number ?? seen;

      if (passed.length > 0) {
        fingerprint = fingerprint?.with(passed);
        if (seen >= reached && fingerprint && fingerprint.digest !== digest) throw new OtherFile(reached);
        this.state = { ...this.state, fingerprint };
      }
      for (const row of begun) this.requireCommittedValues(row, inputs);
      if (passed.length < inputs.length) yield inputs.slice(passed.length);
    }
    if (seen < reached) throw new OtherFile(reached);
  }

  /** The rest of a file may have been mended, but not in a value that a row has committed. */
  private requireCommittedValues({ number, data, entries }: BegunRow, inputs: readonly RowInput[]): void {
    const current = inputs.find(({ source }) => source.number === number)?.source;
    if (!current) return;

    const old = typeRow(this.type.source, parseJson(data), number);
    const clash = clashOfMend(this.type, { journal: entries, hasBody: false }, old, current);
    if (clash) throw new UsageError(`This load cannot go on with the file as it is now. ${clash}`);
  }

  private start(): LoadState {
    const { reached, loaded, rejected, digest } = this.context.record.stored;
    const fingerprints = reached > 0 ? digest !== null : this.options.fingerprints;
    const fingerprint = fingerprints ? new Fingerprint() : undefined;
    return { reached, loaded, rejected: reached > 0 ? rejected : 0, digest, fingerprint };
  }
}

/** What the parts of one load share. */
export interface LoadContext {
  readonly pipeline: Pipeline;
  readonly record: LoadRecord;
  readonly checks: CheckRunner;
  /** Undefined unless the rows come from a table. */
  readonly table: SourceTable | undefined;
}

/** It has loaded or been rejected. Any other row is still to run. */
export function isDealtWith(row: RowRun): boolean {
  return row.finished || row.rejected;
}

/** Stands for the rows of a file so far, so that a load goes on only with the file that it began with. */
class Fingerprint {
  constructor(private readonly hash: Hash = createHash('sha256')) {}

  get digest(): string {
    return this.hash.copy().digest('base64url');
  }

  with(inputs: readonly RowInput[]): Fingerprint {
    if (inputs.length === 0) return this;

    const list = JSON.stringify(inputs.map(({ source }) => contentOf(source)));
    // Without the brackets, it does not matter where one part ends and the next begins.
    return new Fingerprint(this.hash.copy().update(list.slice(1, -1)).update(','));
  }
}

/** A row is the same row once `source.csv.totalRow` has settled what it is. */
function contentOf({ data, doubt }: SourceRow): unknown {
  return doubt === undefined ? data : { ...(data as ValueObject), [TOTAL]: undefined };
}

export class OtherFile extends UsageError {
  constructor(reached: number) {
    super(`This id belongs to a load of ${reached} rows that differ from this file's. Give each file its own id.`);
  }
}
