import type { Session } from '../../batch/session.js';
import type { RowInput } from '../../engine/row-run.js';
import type { Ending, LoadCursor } from './load-cursor.js';
import { type LoadContext, LoadPart } from './load-part.js';

/** With `commit: message`, all the parts share one transaction. */
export async function loadWhole(context: LoadContext, cursor: LoadCursor, session: Session): Promise<void> {
  const { connection } = session;
  const parts = cursor.unreached(connection);
  // An outcome's own commit or rollback acts on all the rows before it, so these must be in one part.
  const isOnePart = context.planned.type.allSteps.some(({ outcomes }) =>
    Object.values(outcomes).some(
      ({ transaction, log, action }) =>
        transaction === 'commit' || (transaction === 'rollback' && log === false && action.kind !== 'endJob'),
    ),
  );

  cursor.rewind();
  cursor.ending = undefined;
  session.begin();

  for await (const inputs of keepingAlive(session, isOnePart ? joined(parts) : parts)) {
    const part = new LoadPart(context, session);
    await part.run(inputs, false);

    const isUndone = part.rows.at(-1)?.finished === false;
    if (isUndone && !isOnePart) {
      await connection.rollback();
      session.begin();
      cursor.rewind();
      part.rows = part.rows.slice(-1);
    }

    await part.record(!isUndone);
    cursor.advance(cursor.after(inputs, part.rows), part.rows);
    if (cursor.ending) break;
  }

  const { status = 'complete', reason } = (cursor.ending as Ending | undefined) ?? {};
  await session.checked(context.record.save(connection, cursor.state, status, reason));
  await session.commit();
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
