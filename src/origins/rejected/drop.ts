import type { MessageType } from '../../definition/message-type.js';
import { hasRecycleKey, recycleKeyOf } from '../../engine/row-keys.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Queryable } from '../../postgres/connection.js';
import type { RejectionPlace } from '../../store/rejections/rejections.js';
import { Rejections } from '../../store/rejections/rejections.js';
import { groupBy } from '../../util/group-by.js';
import { closeRows, holdMessages } from './held-message.js';

/** Gives rejected rows up, so that neither recycling nor a replay runs them. Call it in a transaction. */
export async function dropRejections(
  db: Queryable,
  type: MessageType | string,
  places: readonly RejectionPlace[],
): Promise<number> {
  if (places.length === 0) return 0;

  const messages = await holdMessages(db, type, [...new Set(places.map(({ key }) => key))]);
  const dropped = await new Rejections(db, typeof type === 'string' ? type : type.name).drop(places);

  const droppedOf = groupBy(dropped, ({ key }) => key);
  const closed = messages.flatMap((message) => {
    const numbers = droppedOf.get(message.record.key)?.map(({ number }) => number);
    return numbers ? [{ message, numbers }] : [];
  });
  await closeRows(db, closed, 'discarded');
  return dropped.length;
}

/** A job's key, and its rows that have just run. */
export type RanJob = readonly [key: string, rows: readonly RowRun[]];

interface Newer {
  readonly job: number;
  readonly row: RowRun;
}

/** Drops each rejected row whose `recycle.key` a newer row of these jobs has. Call it after recording the new rows. */
export async function dropReplaced(db: Queryable, type: MessageType, jobs: readonly RanJob[]): Promise<void> {
  if (!hasRecycleKey(type)) return;

  const newer = new Map<string, Newer[]>();
  for (const [job, [, rows]] of jobs.entries()) {
    for (const row of rows) {
      const key = (row.finished || row.rejected) && recycleKeyOf(type, row);
      if (key) newer.get(key)?.push({ job, row }) ?? newer.set(key, [{ job, row }]);
    }
  }
  if (newer.size === 0) return;

  const older = await new Rejections(db, type.name).withRecycleKeys([...newer.keys()]);
  const placeOf = new Map(jobs.map(([key], place) => [key, place]));
  const replaced = older.filter(({ key, number, recycleKey }) => {
    const own = placeOf.get(key) ?? -1;
    // Rows of one job that were both rejected, as for sharing a key, are both kept for a person to choose from.
    const replaces = ({ job, row }: Newer) => job > own || (job === own && row.finished && row.rowNumber > number);
    return newer.get(recycleKey)?.findLast(replaces);
  });
  await dropRejections(db, type, replaced);
}
