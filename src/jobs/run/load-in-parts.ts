import type { Session } from '../../batch/session.js';
import type { RowInput } from '../../engine/row-run.js';
import { inParts, MOST_ROWS, type PartResult } from './in-parts.js';
import type { LoadCursor, State } from './load-cursor.js';
import { type LoadContext, LoadPart } from './load-part.js';

/** Each part commits together with the record of how far the load has come. */
export async function loadInParts(context: LoadContext, cursor: LoadCursor, signal?: AbortSignal): Promise<void> {
  const { planned } = context;
  const most = (await planned.current()).commitsEarly === 'always' ? 1 : MOST_ROWS;

  await inParts(cursor.unreached(planned.db), most, (inputs, carefully) => {
    signal?.throwIfAborted();
    return planned.withSession((session) => runPart(context, cursor, session, inputs, carefully));
  });
}

async function runPart(
  context: LoadContext,
  cursor: LoadCursor,
  session: Session,
  inputs: readonly RowInput[],
  carefully: boolean,
): Promise<PartResult> {
  const { record } = context;
  const commit = async (state: State): Promise<void> => {
    await session.checked(record.save(session.connection, state, 'running'));
    await session.commit();
  };
  const commitEarly = (): Promise<void> => commit(cursor.state).then(() => session.begin());
  const commitsEarly = inputs.length === 1 && session.plan.commitsEarly !== 'never';

  const part = new LoadPart(context, session);
  session.begin();
  await part.run(inputs, carefully, commitsEarly ? commitEarly : undefined);
  session.liftLimits();
  await part.record(true);

  const state = cursor.after(inputs, part.rows);
  await commit(state);
  cursor.advance(state, part.rows);
  return { taken: inputs.length, savepoints: session.keptSavepoints, stops: cursor.ending !== undefined };
}
