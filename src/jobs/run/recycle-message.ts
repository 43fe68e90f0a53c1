import type { Session } from '../../batch/session.js';
import { driveChecked } from '../../checks/drive-checked.js';
import type { RowInput, RowRun } from '../../engine/row-run.js';
import { classify } from '../../postgres/error-class.js';
import { HeldMessage } from '../rejected/held-message.js';
import { inputOf, type Rejection, selectRejections } from '../rejected/rejections.js';
import { rowsToRun } from '../triage.js';
import type { Recycling, RejectedJob } from './recycling.js';

/** Runs what is left of a message, with its rejected rows as they now stand. */
export async function recycleMessage(recycling: Recycling, { key, count }: RejectedJob): Promise<void> {
  const run = (carefully: boolean) =>
    recycling.planned.withSession(async (session) => {
      session.begin();
      const rows = await runRest(recycling, session, key, carefully);
      await session.commit();
      return rows;
    });

  const rows = await run(false).catch((error) => (classify(error) === 'timeout' ? run(true) : Promise.reject(error)));
  if (rows) recycling.count(rows);
  else recycling.skipped += count;
}

/** Undefined if the message cannot be recycled. */
async function runRest(
  recycling: Recycling,
  session: Session,
  key: string,
  carefully: boolean,
): Promise<RowRun[] | undefined> {
  const { db, type } = recycling.planned;
  const { connection } = session;

  const [held] = await session.checked(HeldMessage.lock(connection, db.schema, type, [key]));
  const rejections = await selectRejections(connection, db.schema, 'and key = $2 for update of r', [type.name, key]);
  if (rejections.length === 0) return [];
  // Any other is with the workers.
  if (!held?.job || (held.record.status !== 'dead' && held.record.status !== 'succeeded')) return undefined;

  const unfinished = rowsToRun(type, held.job, held.record);
  if (typeof unfinished === 'string') return undefined;

  const inputs = choose(recycling, unfinished, rejections, held.record.status === 'dead');
  const [rows = []] = await driveChecked(session, [inputs], { carefully });
  await recycling.record(session, key, held.record.attempts, rows);

  const finished = rows.filter((row) => row.finished).map(({ rowNumber }) => rowNumber);
  await held.close(finished, 'succeeded', rows.at(-1)?.jobEnd?.status === 'success');
  return rows;
}

/** @param isDead rows that never ran, or were rolled back, are still wanted */
function choose(
  recycling: Recycling,
  unfinished: readonly RowInput[],
  rejections: readonly Rejection[],
  isDead: boolean,
): RowInput[] {
  const { type } = recycling.planned;
  const byNumber = new Map(rejections.map((rejection) => [rejection.number, rejection]));

  return unfinished.flatMap((input) => {
    const rejection = byNumber.get(input.source.number);
    if (!rejection) return isDead ? input : [];
    if (!recycling.isChosen(rejection) && type.commit !== 'message') return [];

    // The body is exact, where the kept row has lost whatever Postgres cannot store.
    return rejection.edited ? { ...input, ...inputOf(type, rejection, input.message) } : input;
  });
}
