import { isBroken, refusalOf, rejectedAtOnce } from '../../checks/flow-checks.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import type { Progress, Work } from '../../executor/execution.js';
import type { Session } from '../../executor/session.js';
import type { Part } from '../../pipeline/origin.js';
import type { Queryable } from '../../postgres/connection.js';
import { UnreadableSource } from '../../source/source-row.js';
import { RowRecords } from '../../store/row-records.js';
import { CheckRunner } from './check-runner.js';
import { inParts } from './in-parts.js';
import { type LoadContext, LoadCursor, type LoadEnding, type LoadOptions, OtherFile } from './load-cursor.js';
import { LoadPart, LoadRows } from './load-part.js';
import type { RowSource } from './row-source.js';
import { AfterRowRefused } from './source-table.js';

/** Runs the rows of a file, a table or a query as one job, from where its record says that it stands. */
export class Load {
  readonly cursor: LoadCursor;
  private readonly type: MessageType;

  constructor(
    private readonly context: LoadContext,
    private readonly source: RowSource,
    private readonly options: LoadOptions,
  ) {
    this.type = context.pipeline.type;
    this.cursor = new LoadCursor(context, source, options);
  }

  async run(): Promise<LoadEnding> {
    const { pipeline, record, checks } = this.context;

    try {
      const refusal = await this.preScan();
      if (refusal !== undefined) await this.refuse(refusal);
      else if (this.type.commit === 'message') await loadWhole(this.context, this.cursor);
      else await this.loadInParts();
    } catch (error) {
      const isAborted = this.options.signal?.aborted && error === this.options.signal.reason;
      if (!isAborted && !(error instanceof UnreadableSource || error instanceof AfterRowRefused)) throw error;

      if (this.type.commit === 'message') this.cursor.rewind();
      this.cursor.ending = {
        status: 'stopped',
        reason: isAborted ? 'The run was interrupted.' : (error as Error).message,
      };
    } finally {
      await checks.close();
    }

    const ending = this.cursor.ending ?? { status: 'complete' };
    await pipeline.db.transaction(async (transaction) => {
      await this.logEnding(transaction, ending);
      await record.save(transaction, this.cursor.state, this.cursor.state, ending.status, ending.reason);
    });
    return ending;
  }

  /** For a load that is complete: throws unless the source has the rows that it had then. */
  async verify(): Promise<void> {
    for await (const _ of this.cursor.unreached(this.context.pipeline.db))
      throw new OtherFile(this.cursor.state.reached);
  }

  /** Why nothing is to be loaded, if the checks say so. */
  private async preScan(): Promise<string | undefined> {
    const { checks } = this.context;
    const plan = await checks.planFor(this.source);
    if (!CheckRunner.needsPreScan(plan)) return undefined;

    const { total, broken } = await checks.preScan(plan, this.source, (rows) => this.cursor.report('checking', rows));
    return this.cursor.state.reached === 0 ? refusalOf(this.type, broken, total) : undefined;
  }

  private async loadInParts(): Promise<void> {
    const { context, cursor } = this;

    await inParts(context.pipeline, cursor.unreached(context.pipeline.db), {
      open: (session, inputs) => {
        this.options.signal?.throwIfAborted();
        return new LoadPart(context, cursor, session, inputs);
      },
      goesOn: () => cursor.ending === undefined,
    });
  }

  /** Records the rows that break a check, and runs none. */
  private async refuse(reason: string): Promise<void> {
    const { context, cursor } = this;

    const open = (session: Session, pages: readonly RowInput[][]): Part<RowInput[]> => {
      const rows = new LoadRows(context, session);
      return {
        async claim() {
          const broken = (await rows.prepare(pages.flat())).filter(isBroken);
          return { jobs: [[]], refused: [broken.map((input) => rejectedAtOnce(session.plan, input))] };
        },
        async record({ ran }) {
          await rows.record(ran.flat(), false);
          await context.record.save(session.connection, cursor.state, cursor.state, 'refused');
          return 'commit';
        },
        ended({ ran }) {
          for (const row of ran.flat()) cursor.causes.add(row);
          cursor.state = { ...cursor.state, rejected: cursor.state.rejected + ran.flat().length };
          return pages;
        },
      };
    };

    for await (const page of this.source.read(context.pipeline.db))
      await context.pipeline.run({ itemsAre: 'jobs', tenantOf: () => context.checks.tenant, open }, [page]);
    cursor.ending = { status: 'refused', reason };
  }

  private async logEnding(db: Queryable, { reason, row }: LoadEnding): Promise<void> {
    if (reason === undefined) return;

    const { record } = this.context;
    const rowRecords = new RowRecords(this.type);
    const error = { step: row?.jobEnd?.step, code: row?.jobEnd?.code, message: reason };
    rowRecords.addError(record.key, record.stored.attempts, row, 'fatal', error);
    await rowRecords.write(db);
  }
}

/** With `commit: message`, all the rows of a load share one transaction. They pass through memory a page at a time. */
async function loadWhole(context: LoadContext, cursor: LoadCursor): Promise<void> {
  // An outcome's own commit or rollback acts on all the rows before it, so these must be in one page.
  const isOnePage = context.pipeline.type.allSteps.some(({ outcomes }) =>
    Object.values(outcomes).some(
      ({ transaction, log, action }) =>
        transaction === 'commit' || (transaction === 'rollback' && log === false && action.kind !== 'endJob'),
    ),
  );
  let pages: AsyncIterator<RowInput[]> | undefined;
  /** The row that had the earlier pages rolled back. The next transaction records only that. */
  let undoing: { inputs: readonly RowInput[]; row: RowRun } | undefined;

  function open(session: Session, items: readonly LoadContext[]): Part<LoadContext> {
    const rows = new LoadRows(context, session);
    const undone = undoing;
    let inputs = undone?.inputs ?? [];
    cursor.rewind();
    cursor.ending = undefined;
    const start = cursor.state;

    async function nextPage(): Promise<Work | undefined> {
      // Postgres would end a transaction that waits long for a slow source.
      const reading = (pages as AsyncIterator<RowInput[]>).next();
      await session.waiter.outlast(reading);
      const { done, value } = await reading;
      inputs = done ? [] : value;
      return done ? undefined : { jobs: [await rows.prepare(inputs)], isLoad: true };
    }

    return {
      async claim() {
        if (undone) return { jobs: [[]], refused: [[undone.row]] };

        await pages?.return?.();
        const unreached = cursor.unreached(session.connection);
        pages = (isOnePage ? joined(unreached) : unreached)[Symbol.asyncIterator]();
        return (await nextPage()) ?? { jobs: [] };
      },

      async more({ ran: [ran = []] }: Progress) {
        const isUndone = ran.at(-1)?.finished === false;
        if (isUndone && !isOnePage && !undone) {
          undoing = { inputs, row: ran.at(-1) as RowRun };
          return undefined;
        }

        return session.inOwnRole(async () => {
          await rows.record(ran, !isUndone);
          cursor.advance(cursor.after(inputs, ran), ran);
          return cursor.ending || undone ? undefined : nextPage();
        });
      },

      async record() {
        if (undoing !== undone) return 'rollback';

        const { status = 'complete', reason } = cursor.ending ?? {};
        await context.record.save(session.connection, start, cursor.state, status, reason);
        return 'commit';
      },

      ended: (_, ending) => (ending === 'rollback' ? [] : items),
    };
  }

  try {
    await context.pipeline.run({ itemsAre: 'jobs', waitsForRows: true, open }, [context]);
  } finally {
    await pages?.return?.();
  }
}

async function* joined(pages: AsyncIterable<RowInput[]>): AsyncIterable<RowInput[]> {
  const all: RowInput[][] = [];
  for await (const page of pages) all.push(page);
  yield all.flat();
}
