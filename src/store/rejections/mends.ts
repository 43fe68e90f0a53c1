import type { Queryable } from '../../postgres/connection.js';
import type { RowPlace } from '../forget-rows.js';
import type { RecordStatus } from '../messages/states.js';

import { type LoadOfRow, loadOf } from './obstacles.js';

export interface HeldRow extends RowPlace {
  readonly id: string;
  readonly data: string;
  readonly version: number;
  readonly mendedBy: string | null;
  readonly journal: string | null;
  /** That of its message. Null for the row of a load. */
  readonly status: RecordStatus | null;
  readonly load: LoadOfRow | null;
}

/** Locks the rows' messages first, as a replay and a recycling do. The last statement sees what those have committed. */
export async function lockForMend(transaction: Queryable, ids: readonly string[]): Promise<Map<string, HeldRow>> {
  const chosen = `${transaction.schema}.rejections where id = any ($1)`;
  await transaction.query(
    `select from ${transaction.schema}.message_records where (type, key) in (select type, key from ${chosen})
     order by type, key for update`,
    [ids],
  );
  await transaction.query(`select from ${chosen} order by id for update`, [ids]);

  const { rows } = await transaction.query<HeldRow>(
    `select id::text, type, key, row_number as number, data::text, r.version, mended_by as "mendedBy",
       entries as journal, status, ${loadOf(transaction.schema, 'r.type', 'r.key')} as load
     from (select * from ${chosen}) r
     left join ${transaction.schema}.journal using (type, key, row_number)
     left join ${transaction.schema}.message_records using (type, key)`,
    [ids],
  );
  return new Map(rows.map((row) => [row.id, row]));
}

/** Gives the rows that this has changed. */
export async function saveMends(
  db: Queryable,
  mends: readonly Pick<HeldRow, 'id' | 'data'>[],
  actor: string,
): Promise<(RowPlace & { id: string })[]> {
  const { rows } = await db.query<RowPlace & { id: string }>(
    `update ${db.schema}.rejections r
     set data = draft.data::jsonb, edited = true, recycle_key = null, version = version + 1, mended_by = $3
     from unnest($1::bigint[], $2::text[]) draft (id, data)
     where r.id = any ($1) and r.id = draft.id and r.data <> draft.data::jsonb
     returning r.id::text, type, key, row_number as number`,
    [mends.map(({ id }) => id), mends.map(({ data }) => data), actor],
  );
  return rows;
}
