import { refusalOf } from '../../checks/flow-checks.js';
import type { MessageType } from '../../definition/message-type.js';
import type { Queryable } from '../../postgres/connection.js';
import { UnreadableSource } from '../../source/source-row.js';
import { RowRecords } from '../row-records.js';
import type { Causes } from './causes.js';
import { OtherFile } from './fingerprint.js';
import { type Ending, LoadCursor, type LoadOptions, type State } from './load-cursor.js';
import { loadInParts } from './load-in-parts.js';
import { type LoadContext, LoadPart } from './load-part.js';
import { loadWhole } from './load-whole.js';
import type { RowSource } from './row-source.js';
import { Screen } from './screen.js';
import { AfterRowRefused } from './source-table.js';

/** Runs the rows of a file, a table or a query as one job, from where its record says that it stands. */
export class Load {
  private readonly cursor: LoadCursor;
  private readonly type: MessageType;

  constructor(
    private readonly context: LoadContext,
    private readonly source: RowSource,
    private readonly options: LoadOptions,
  ) {
    this.type = context.planned.type;
    this.cursor = new LoadCursor(context, source, options);
  }

  get causes(): Causes {
    return this.cursor.causes;
  }

  get state(): State {
    return this.cursor.state;
  }

  async run(): Promise<Ending> {
    const { planned, record, screen } = this.context;

    try {
      const refusal = await this.survey();
      if (refusal !== undefined) await this.refuse(refusal);
      else if (this.type.commit === 'message')
        await planned.withSession((session) => loadWhole(this.context, this.cursor, session));
      else await loadInParts(this.context, this.cursor, this.options.signal);
    } catch (error) {
      const isAborted = this.options.signal?.aborted && error === this.options.signal.reason;
      if (!isAborted && !(error instanceof UnreadableSource || error instanceof AfterRowRefused)) throw error;

      if (this.type.commit === 'message') this.cursor.rewind();
      this.cursor.ending = {
        status: 'stopped',
        reason: isAborted ? 'The run was interrupted.' : (error as Error).message,
      };
    } finally {
      await screen.close().catch(() => {});
    }

    const ending = this.cursor.ending ?? { status: 'complete' };
    await planned.db.transaction(async (transaction) => {
      await this.logEnding(transaction, ending);
      await record.save(transaction, this.state, ending.status, ending.reason);
    });
    return ending;
  }

  /** For a load that is complete: throws unless the source has the rows that it had then. */
  async verify(): Promise<void> {
    for await (const _ of this.cursor.unreached(this.context.planned.db)) throw new OtherFile(this.state.reached);
  }

  /** Why nothing is to be loaded, if the checks say so. */
  private async survey(): Promise<string | undefined> {
    const plan = await this.context.planned.current();
    if (!Screen.needsSurvey(plan)) return undefined;

    const { total, broken } = await this.context.screen.surveyAll(plan, this.source, (rows) => {
      this.cursor.report('checking', rows);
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
      this.cursor.state = { ...this.state, rejected: this.state.rejected + rows.length };
    }
    this.cursor.ending = { status: 'refused', reason };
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
