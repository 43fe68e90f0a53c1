import type { Database } from '../../postgres/database.js';

/** By `ctid`, as old keys lie all over an index that is mostly on disk. */
const IS_EXPIRED = 'ctid = any (array(select ctid from expired))';

/** The next batch of what is past its time, oldest first. */
export interface Expiring {
  readonly type: string;
  readonly ageMs: number;
  readonly limit: number;
  /** Where the batch before it ended. Until a vacuum, an index would lead again through all that has gone. */
  readonly from: string | undefined;
}

export interface Expired {
  readonly count: number;
  readonly last?: string | undefined;
  /** From the time of its oldest to that of its newest. */
  readonly spanMs?: number | undefined;
}

/** Drops the bodies of successes that have no rejected row. */
export function expireBodies(db: Database, batch: Expiring): Promise<Expired> {
  const drop = `dropped as (update ${db.schema}.message_records set body = null, envelope = null where ${IS_EXPIRED})`;
  return expire(db, batch, `status = 'succeeded' and body is not null`, [drop]);
}

/** Deletes resolved records, with their errors and journals. */
export function expireRecords(db: Database, batch: Expiring): Promise<Expired> {
  const deleteFrom = (table: string): string =>
    `delete from ${db.schema}.${table} where type = $1 and key = any (array(select key from expired))`;

  return expire(db, batch, `status in ('succeeded', 'discarded') and tickets is null`, [
    `errors as (${deleteFrom('error_log')})`,
    `journal as (${deleteFrom('journal')})`,
    `deleted as (delete from ${db.schema}.message_records where ${IS_EXPIRED})`,
  ]);
}

/** A record with a rejected row is left alone, since the row may yet be recycled. */
async function expire(db: Database, batch: Expiring, condition: string, changes: readonly string[]): Promise<Expired> {
  const { rows } = await db.query<Expired>(
    `with expired as (
       select ctid, key, updated_at from ${db.schema}.message_records r
       where type = $1 and ${condition} and updated_at >= $3 and updated_at < now() - $2 * interval '1 ms'
         and not exists (select from ${db.schema}.rejections where type = $1 and key = r.key)
       order by updated_at limit ${batch.limit} for update skip locked),
     ${changes.join()}
     select count(*)::int, to_json(max(updated_at)) as last,
       1000 * date_part('epoch', max(updated_at) - min(updated_at)) as "spanMs"
     from expired`,
    [batch.type, batch.ageMs, batch.from ?? '-infinity'],
  );
  return rows[0] as Expired;
}
