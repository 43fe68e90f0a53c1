import type { RowInput, RowRun } from '../../engine/row-run.js';
import type { Progress, Work } from '../../executor/execution.js';
import type { Session } from '../../executor/session.js';
import type { Part } from '../../pipeline/origin.js';
import type { LoadContext, LoadCursor } from './load-cursor.js';
import { LoadRows } from './load-part.js';

/** With `commit: message`, all the rows of a load share one transaction. They pass through memory a page at a time. */
export async function loadWhole(context: LoadContext, cursor: LoadCursor): Promise<void> {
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
      await session.outlast(reading);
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
