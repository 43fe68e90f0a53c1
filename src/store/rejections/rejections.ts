import type { Queryable } from '../../postgres/connection.js';
import { arrayLiteral } from '../../postgres/quote.js';
import type { RowPlace } from '../forget-rows.js';
import { forgetText } from '../forget-rows.js';
import { type LoadOfRow, loadOf } from './obstacles.js';

const PAGE_ROWS = 1000;
const PAGE_JOBS = 2000;

/** Names a rejected row. */
export interface RejectionPlace {
  readonly id: string;
  readonly key: string;
  readonly number: number;
}

export interface Rejection extends RejectionPlace {
  readonly line: number | null;
  /** JSON. */
  readonly data: string;
  readonly sourceKey: string | null;
  readonly edited: boolean;
  readonly journal: string | null;
}

export const REJECTION_PLACE = 'r.id, r.key, r.row_number as number';

/** A message or a load that has rejected rows. */
export interface RejectedJob {
  readonly key: string;
  readonly count: number;
  /** Of a message's body. */
  readonly bytes: number;
  readonly load: LoadOfRow | null;
}

/** The rejected rows of one type. Lock a row's message, if it has one, before changing the row. */
export class Rejections {
  constructor(
    private readonly db: Queryable,

    private readonly type: string,
  ) {}

  /** The next rows of a job, by number. */
  page(key: string, after: number): Promise<Rejection[]> {
    return this.select(`key = $2 and row_number > $3 order by row_number limit ${PAGE_ROWS}`, key, after);
  }

  async idsOf(key: string): Promise<string[]> {
    const query = `select id from ${this.db.schema}.rejections where type = $1 and key = $2`;
    return (await this.db.query<{ id: string }>(query, [this.type, key])).rows.map(({ id }) => id);
  }

  async hasMended(key: string): Promise<boolean> {
    const query = `select from ${this.db.schema}.rejections where type = $1 and key = $2 and edited`;
    return (await this.db.query(query, [this.type, key])).rowCount > 0;
  }

  /** Oldest first. A row that is rejected again meanwhile gets a new id, and so is not met twice. */
  async *jobs(ids: readonly string[] | undefined, exceptKey: string | undefined): AsyncIterable<RejectedJob[]> {
    const { db } = this;
    const { rows: ends } = await db.query<{ last: string | null }>(
      `select max(id) as last from ${db.schema}.rejections`,
    );

    for (let after = '0'; ; ) {
      const { rows } = await db.query<RejectedJob & { first: string }>(
        `select key, first, count, ${loadOf(db.schema, '$1', 'jobs.key')} as load,
         coalesce((select octet_length(body) from ${db.schema}.message_records r
           where r.type = $1 and r.key = jobs.key), 0) as bytes
       from (
         select key, min(id) as first, count(*)::int as count from ${db.schema}.rejections
         where type = $1 and ($3::bigint[] is null or id = any ($3)) and key is distinct from $4
         group by key having min(id) > $5 and min(id) <= $2 order by 2 limit ${PAGE_JOBS}
       ) jobs order by first`,
        [this.type, ends[0]?.last, ids, exceptKey, after],
      );
      yield rows;

      const last = rows[PAGE_JOBS - 1];
      if (!last) return;
      after = last.first;
    }
  }

  lockOfJobs(keys: readonly string[]): Promise<Rejection[]> {
    return this.select('key = any ($2) order by id for update of r', arrayLiteral(keys));
  }

  /** What other loads have rejected of these rows of a table. */
  lockOfSourceRows(sourceKeys: readonly (string | null)[], exceptKey: string): Promise<Rejection[]> {
    const isGiven = 'source_key is not null and md5(source_key) = any (array(select md5(unnest($3::text[]))))';
    return this.select(`${isGiven} and key <> $2 for update of r`, exceptKey, arrayLiteral(sourceKeys));
  }

  /** The data of those that still exist, by id. */
  async lock(ids: readonly string[]): Promise<Map<string, string>> {
    const { rows } = await this.db.query<{ id: string; data: string }>(
      `select id, data::text from ${this.db.schema}.rejections where id = any ($1) order by id for update`,
      [arrayLiteral(ids)],
    );
    return new Map(rows.map(({ id, data }) => [id, data]));
  }

  /** Deletes rows with their journals. It goes by place, since a row that was rejected again meanwhile has a new id. */
  async drop(places: readonly RejectionPlace[]): Promise<RowPlace[]> {
    const { db, type } = this;
    const { rows } = await db.query<RowPlace>(
      `with dropped as (${forgetText(db.schema, 'rejections')} returning given.*), forgotten as (
       delete from ${db.schema}.journal j using dropped
       where j.type = dropped.type and j.key = dropped.key and j.row_number = dropped.number
     )
     select * from dropped`,
      [JSON.stringify(places.map(({ key, number }) => ({ type, key, number })))],
    );
    return rows;
  }

  async withRecycleKeys(keys: readonly string[]): Promise<(RejectionPlace & { recycleKey: string })[]> {
    const { rows } = await this.db.query<RejectionPlace & { recycleKey: string }>(
      `select ${REJECTION_PLACE}, recycle_key as "recycleKey" from ${this.db.schema}.rejections r
     where type = $1 and recycle_key = any ($2)`,
      [this.type, arrayLiteral(keys)],
    );
    return rows;
  }

  /** The next rows, by id, that have no recycle key with this prefix. */
  withoutRecycleKey(prefix: string, after: string): Promise<Rejection[]> {
    const lacksKey = "not starts_with(coalesce(recycle_key, ''), $3)";
    return this.select(`id > $2 and ${lacksKey} order by id limit ${PAGE_ROWS}`, after, prefix);
  }

  async setRecycleKeys(rows: readonly RejectionPlace[], keys: readonly string[]): Promise<void> {
    await this.db.query(
      `update ${this.db.schema}.rejections r set recycle_key = given.key
       from unnest($1::bigint[], $2::text[]) as given (id, key) where r.id = given.id`,
      [arrayLiteral(rows.map(({ id }) => id)), arrayLiteral(keys)],
    );
  }

  private async select(condition: string, ...values: unknown[]): Promise<Rejection[]> {
    const { db } = this;
    const { rows } = await db.query<Rejection>(
      `select ${REJECTION_PLACE}, line, data::text, source_key as "sourceKey", edited,
       (select entries from ${db.schema}.journal j
        where j.type = r.type and j.key = r.key and j.row_number = r.row_number) as journal
     from ${db.schema}.rejections r where type = $1 and ${condition}`,
      [this.type, ...values],
    );
    return rows;
  }
}
