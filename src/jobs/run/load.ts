import type { Session } from '../../batch/session.js';
import { refusalOf } from '../../checks/flow-checks.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import type { Queryable } from '../../postgres/connection.js';
import { UnreadableSource } from '../../source/source-row.js';
import { RowRecords, storable } from '../row-records.js';
import { Causes } from './causes.js';
import { Fingerprint, OtherFile } from './fingerprint.js';
import { inParts, MOST_ROWS, type PartResult } from './in-parts.js';
import { isDealtWith, type LoadContext, LoadPart } from './load-part.js';
import type { LoadStatus, Position } from './load-record.js';
import type { RowSource } from './row-source.js';
import { Screen } from './screen.js';
import { AfterRowRefused } from './source-table.js';

export interface Progress {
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
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export interface Ending {
  readonly status: Exclude<LoadStatus, 'running'>;
  /** Why it did not reach its last row. */
  readonly reason?: string | undefined;
  /** A row ended the job with `success`. */
  readonly succeeded?: boolean;
  readonly row?: RowRun;
}

interface State extends Position {
  readonly fingerprint: Fingerprint | undefined;
}

/** Runs the rows of a file, a table or a query as one job, from where its record says that it stands. */
export class Load {
  readonly causes: Causes;
  /** What has been committed. */
  state: State;
  private ending: Ending | undefined;
  private readonly type: MessageType;

  constructor(
    private readonly context: LoadContext,
    private readonly source: RowSource,
    private readonly options: LoadOptions,
  ) {
    this.type = context.planned.type;
    this.causes = new Causes(this.type);
    this.state = this.start();
  }

  async run(): Promise<Ending> {
    const { planned, record, screen } = this.context;

    try {
      const refusal = await this.survey();
      if (refusal !== undefined) await this.refuse(refusal);
      else if (this.type.commit === 'message') await planned.withSession((session) => this.runWhole(session));
      else await this.runParts();
    } catch (error) {
      const isAborted = this.options.signal?.aborted && error === this.options.signal.reason;
      if (!isAborted && !(error instanceof UnreadableSource || error instanceof AfterRowRefused)) throw error;

      if (this.type.commit === 'message') this.state = this.start();
      this.ending = { status: 'stopped', reason: isAborted ? 'The run was interrupted.' : (error as Error).message };
    } finally {
      await screen.close().catch(() => {});
    }

    const ending = this.ending ?? { status: 'complete' };
    await planned.db.transaction(async (transaction) => {
      await this.logEnding(transaction, ending);
      await record.save(transaction, this.state, ending.status, ending.reason);
    });
    return ending;
  }

  /** For a load that is complete: throws unless the source has the rows that it had then. */
  async verify(): Promise<void> {
    for await (const _ of this.unreached(this.context.planned.db)) throw new OtherFile(this.state.reached);
  }

  private start(): State {
    const { reached, loaded, rejected, digest } = this.context.record.stored;
    const fingerprints = reached > 0 ? digest !== null : this.options.fingerprints;
    const fingerprint = fingerprints ? new Fingerprint() : undefined;
    return { reached, loaded, rejected: reached > 0 ? rejected : 0, digest, fingerprint };
  }

  /** Why nothing is to be loaded, if the checks say so. */
  private async survey(): Promise<string | undefined> {
    const plan = await this.context.planned.current();
    if (!Screen.needsSurvey(plan)) return undefined;

    const { total, broken } = await this.context.screen.surveyAll(plan, this.source, (rows) => {
      this.report('checking', rows);
    });
    return this.state.reached === 0 ? refusalOf(this.type, broken, total) : undefined;
  }

  private async refuse(reason: string): Promise<void> {
    const { planned, record } = this.context;

    for await (const inputs of this.source.read(planned.db)) {
      const { rows } = await planned.withSession(async (session) => {
        const part = new LoadPart(this.context, session);
        session.begin();
        await part.reject(inputs);
        await part.record(false);
        await record.save(session.connection, this.state, 'refused');
        await session.commit();
        return part;
      });

      for (const row of rows) this.causes.add(row);
      this.state = { ...this.state, rejected: this.state.rejected + rows.length };
    }
    this.ending = { status: 'refused', reason };
  }

  private async runParts(): Promise<void> {
    const { planned } = this.context;
    const most = (await planned.current()).commitsEarly === 'always' ? 1 : MOST_ROWS;

    await inParts(this.unreached(planned.db), most, (inputs, carefully) => {
      this.options.signal?.throwIfAborted();
      return planned.withSession((session) => this.runPart(session, inputs, carefully));
    });
  }

  private async runPart(session: Session, inputs: readonly RowInput[], carefully: boolean): Promise<PartResult> {
    const { record } = this.context;
    const commit = async (state: State): Promise<void> => {
      await session.checked(record.save(session.connection, state, 'running'));
      await session.commit();
    };
    const commitEarly = (): Promise<void> => commit(this.state).then(() => session.begin());
    const commitsEarly = inputs.length === 1 && session.plan.commitsEarly !== 'never';

    const part = new LoadPart(this.context, session);
    session.begin();
    await part.run(inputs, carefully, commitsEarly ? commitEarly : undefined);
    session.liftLimits();
    await part.record(true);

    const state = this.after(inputs, part.rows);
    await commit(state);
    this.advance(state, part.rows);
    return { taken: inputs.length, savepoints: session.keptSavepoints, stops: this.ending !== undefined };
  }

  /** With `commit: message`, all the parts share one transaction. */
  private async runWhole(session: Session): Promise<void> {
    const { connection } = session;
    const parts = this.unreached(connection);
    // An outcome's own commit or rollback acts on all the rows before it, so these must be in one part.
    const isOnePart = this.type.allSteps.some(({ outcomes }) =>
      Object.values(outcomes).some(
        ({ transaction, log, action }) =>
          transaction === 'commit' || (transaction === 'rollback' && log === false && action.kind !== 'endJob'),
      ),
    );

    this.state = this.start();
    this.ending = undefined;
    session.begin();

    for await (const inputs of keepingAlive(session, isOnePart ? joined(parts) : parts)) {
      const part = new LoadPart(this.context, session);
      await part.run(inputs, false);

      const isUndone = part.rows.at(-1)?.finished === false;
      if (isUndone && !isOnePart) {
        await connection.rollback();
        session.begin();
        this.state = this.start();
        part.rows = part.rows.slice(-1);
      }

      await part.record(!isUndone);
      this.advance(this.after(inputs, part.rows), part.rows);
      if (this.ending) break;
    }

    const { status = 'complete', reason } = (this.ending as Ending | undefined) ?? {};
    await session.checked(this.context.record.save(connection, this.state, status, reason));
    await session.commit();
  }

  /** Where the load stands once these rows count. */
  private after(inputs: readonly RowInput[], rows: readonly RowRun[]): State {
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

  private advance(state: State, rows: readonly RowRun[]): void {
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

  private report(phase: Progress['phase'], rows: number): void {
    const { onProgress, signal } = this.options;
    onProgress?.({ phase, rows, rejected: this.state.rejected, fraction: this.source.fraction });
    if (phase === 'checking' || this.type.commit === 'message') signal?.throwIfAborted();
  }

  /** The rows that are still to run. Throws if those before them are not what they were. */
  private async *unreached(db: Queryable): AsyncIterable<RowInput[]> {
    const { reached, digest } = this.state;
    let { fingerprint } = this.state;
    let seen = 0;

    for await (const inputs of this.source.read(db)) {
      const passed = seen < reached ? inputs.filter(({ source }) => source.number <= reached) : [];
      seen = inputs.at(-1)?.source.number ?? seen;

      if (passed.length > 0) {
        fingerprint = fingerprint?.with(passed);
        if (seen >= reached && fingerprint && fingerprint.digest !== digest) throw new OtherFile(reached);
        this.state = { ...this.state, fingerprint };
      }
      if (passed.length < inputs.length) yield inputs.slice(passed.length);
    }
    if (seen < reached) throw new OtherFile(reached);
  }

  private async logEnding(db: Queryable, { reason, row }: Ending): Promise<void> {
    if (reason === undefined) return;

    const { planned, record } = this.context;
    const rowRecords = new RowRecords(planned.db.schema, this.type);
    const error = { step: row?.jobEnd?.step, code: row?.jobEnd?.code, message: reason };
    rowRecords.addError(record.key, record.stored.attempts, row, 'fatal', error);
    await rowRecords.write(db);
  }
}

async function* joined(parts: AsyncIterable<RowInput[]>): AsyncIterable<RowInput[]> {
  const all: RowInput[][] = [];
  for await (const part of parts) all.push(part);
  yield all.flat();
}

/** Postgres would end a transaction that waits long for a slow source. */
async function* keepingAlive(session: Session, parts: AsyncIterable<RowInput[]>): AsyncIterable<RowInput[]> {
  const iterator = parts[Symbol.asyncIterator]();

  try {
    for (;;) {
      const reading = iterator.next();
      await session.outlast(reading);

      const next = await reading;
      if (next.done) return;
      yield next.value;
    }
  } finally {
    await iterator.return?.();
  }
}
