import type { MessageType } from '../../definition/message-type.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Queryable } from '../../postgres/connection.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { forgetText, type RowPlace } from '../../store/forget-rows.js';
import { groupBy } from '../../util/group-by.js';
import { closeRows, holdMessages } from './held-message.js';
import { hasRecycleKey, recycleKeyOf } from './recycle-key.js';
import { REJECTION_PLACE, type RejectionPlace } from './rejections.js';

/** Gives rejected rows up, so that neither recycling nor a replay runs them. Call it in a transaction. */
export async function dropRejections(
  db: Queryable,
  schema: string,
  type: MessageType | string,
  places: readonly RejectionPlace[],
): Promise<number> {
  if (places.length === 0) return 0;

  const messages = await holdMessages(db, schema, type, [...new Set(places.map(({ key }) => key))]);
  const typeName = typeof type === 'string' ? type : type.name;
  // By place and not by id: a row that was rejected again while we waited has a new id.
  const { rows: dropped } = await db.query<RowPlace>(
    `with dropped as (${forgetText(schema, 'rejections')} returning given.*), forgotten as (
       delete from ${schema}.journal j using dropped
       where j.type = dropped.type and j.key = dropped.key and j.row_number = dropped.number
     )
     select * from dropped`,
    [JSON.stringify(places.map(({ key, number }) => ({ type: typeName, key, number })))],
  );

  const droppedOf = groupBy(dropped, ({ key }) => key);
  const closed = messages.flatMap((message) => {
    const numbers = droppedOf.get(message.record.key)?.map(({ number }) => number);
    return numbers ? [{ message, numbers }] : [];
  });
  await closeRows(db, schema, closed, 'discarded');
  return dropped.length;
}

/** A job's key, and its rows that have just run. */
export type RanJob = readonly [key: string, rows: readonly RowRun[]];

interface Newer {
  readonly job: number;
  readonly row: RowRun;
}

/** Drops the rejected rows that these, in their order, replace by `recycle.key`. Call it once they are on record. */
export async function dropReplaced(
  db: Queryable,
  schema: string,
  type: MessageType,
  jobs: readonly RanJob[],
): Promise<void> {
  if (!hasRecycleKey(type)) return;

  const newer = new Map<string, Newer[]>();
  for (const [job, [, rows]] of jobs.entries()) {
    for (const row of rows) {
      const key = (row.finished || row.rejected) && recycleKeyOf(type, row);
      if (key) newer.get(key)?.push({ job, row }) ?? newer.set(key, [{ job, row }]);
    }
  }
  if (newer.size === 0) return;

  const { rows: older } = await db.query<RejectionPlace & { recycleKey: string }>(
    `select ${REJECTION_PLACE}, recycle_key as "recycleKey" from ${schema}.rejections r
     where type = $1 and recycle_key = any ($2)`,
    [type.name, arrayLiteral([...newer.keys()])],
  );

  const placeOf = new Map(jobs.map(([key], place) => [key, place]));
  const replaced = older.filter(({ key, number, recycleKey }) => {
    const own = placeOf.get(key) ?? -1;
    // Rows of one job that were both rejected, as for sharing a key, are both kept for a person to choose from.
    const replaces = ({ job, row }: Newer) => job > own || (job === own && row.finished && row.rowNumber > number);
    return newer.get(recycleKey)?.findLast(replaces);
  });
  await dropRejections(db, schema, type, replaced);
}
