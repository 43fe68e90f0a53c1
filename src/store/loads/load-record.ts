import { randomUUID } from 'node:crypto';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput } from '../../engine/row-run.js';
import { UsageError } from '../../errors/usage-error.js';
import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { cleanText } from '../../values/clean-text.js';
import type { CheckCount } from '../check-runs.js';
import { keyFor } from '../messages/record-key.js';

export type LoadStatus = 'running' | 'stopped' | 'refused' | 'complete';

/** How far a load has come. */
export interface LoadPosition {
  /** Each row up to this number has loaded or been rejected. */
  readonly reached: number;
  readonly loaded: number;
  readonly rejected: number;
  readonly digest: string | null;
}

interface Stored extends LoadPosition {
  readonly id: string;
  readonly status: LoadStatus;
  readonly source: string;
  readonly attempts: number;
  readonly reason: string | null;
}

interface CopiedRow {
  readonly number: number;
  readonly key: string;
  readonly data: string;
}

/** A row that has committed in mid-flow and has not ended: its JSON as it ran, and its journal. */
export interface BegunRow {
  readonly number: number;
  readonly data: string;
  readonly entries: string;
}

/** A row that was copied from a file has an empty key. */
const OF_TABLE = "source_key <> ''";

const COLUMNS = 'id, status, source, attempts, reached, loaded, rejected, digest, reason';

/** The record of a load, with its journals and its copy of a source table. Whoever opened it last owns it. */
export class LoadRecord {
  private constructor(
    private readonly db: Database,
    private readonly type: MessageType,
    readonly id: string,
    readonly key: string,
    /** As it was found. */
    readonly stored: Stored,
  ) {}

  /** @param firstStep the top-level step that rows begin at, from 0 */
  static async open(
    db: Database,
    type: MessageType,
    given: string | undefined,
    source: string,
    firstStep?: number,
  ): Promise<LoadRecord> {
    if (given === '') throw new UsageError('The id is empty.');

    const id = given ?? randomUUID();
    const key = keyFor(id, 'load');
    await forgetOldLoads(db, type);

    const { rows } = await db.query<Stored>(
      `insert into ${db.schema}.load_records as load (type, key, status, source, named, first_step)
       values ($1, $2, 'running', $3, $4, $5)
       on conflict (type, key) do update set attempts = load.attempts + 1,
         first_step = case when load.reached = 0 then $5 else load.first_step end
       where load.reached = 0 or load.status = 'complete' or load.first_step is not distinct from $5
       returning ${COLUMNS}`,
      [type.name, key, cleanText(source, 500), given !== undefined, firstStep ? type.steps[firstStep]?.name : null],
    );
    if (!rows[0]) throw new UsageError(`The load "${id}" began at another step. Go on with the --from that it had.`);
    return new LoadRecord(db, type, id, key, rows[0]);
  }

  /** Drops what an earlier attempt rejected among the rows that are to run again. */
  async restart(): Promise<void> {
    const { schema } = this.db;
    const unreached = 'type = $1 and key = $2 and (row_number > $3 or row_number is null)';

    await this.db.query(
      `with rejections as (delete from ${schema}.rejections where ${unreached}),
         errors as (delete from ${schema}.error_log where ${unreached})
       update ${schema}.load_records set status = 'running', reason = null, updated_at = now()
       where type = $1 and key = $2`,
      [this.type.name, this.key, this.stored.reached],
    );
  }

  /** Call it in each transaction of the load. It throws unless the record still stands where this process left it. */
  async save(db: Queryable, from: LoadPosition, to: LoadPosition, status: LoadStatus, reason?: string): Promise<void> {
    const { reached, loaded, rejected, digest } = to;
    const { rowCount } = await db.query(
      `update ${this.db.schema}.load_records
       set (reached, loaded, rejected, digest, status, reason, updated_at) = ($3, $4, $5, $6, $7, $8, now())
       where id = $1 and attempts = $2 and reached = $9`,
      [this.stored.id, this.stored.attempts, reached, loaded, rejected, digest, status, reason, from.reached],
    );
    if (rowCount === 0)
      throw new Error('Another run with the same id has taken this load over, or Postgres has restarted.');
  }

  /** The journals of the rows after this one, by row number. */
  async journals(db: Queryable, reached: number): Promise<Map<number, string>> {
    const { rows } = await db.query<{ number: number; entries: string }>(
      `select row_number as number, entries from ${this.db.schema}.journal
       where type = $1 and key = $2 and row_number > $3`,
      [this.type.name, this.key, reached],
    );
    return new Map(rows.map(({ number, entries }) => [number, entries]));
  }

  /** Whether a row of its copy has committed in mid-flow, and has not ended. */
  async isMidRow(): Promise<boolean> {
    const query = `select from ${this.unfinished} where load.id = $1 and ${OF_TABLE}`;
    return (await this.db.query(query, [this.stored.id])).rowCount > 0;
  }

  /** Its own rows that were left in mid-flow. */
  async begunRows(db: Queryable): Promise<BegunRow[]> {
    const query = `select j.row_number as number, data, entries from ${this.unfinished} where load.id = $1`;
    return (await db.query<BegunRow>(query, [this.stored.id])).rows;
  }

  /** Copies a row of a file that has committed in mid-flow, since the file may change before the load goes on. */
  async keepBegunRow(db: Queryable, number: number, data: string): Promise<void> {
    await db.query(
      `insert into ${this.db.schema}.load_rows (load_id, row_number, source_key, data) values ($1, $2, '', $3)
       on conflict (load_id, row_number) do update set data = excluded.data`,
      [this.stored.id, number, data],
    );
  }

  /** Those of these source rows that other loads have left in mid-flow, numbered as in this load. */
  async begunElsewhere(db: Queryable, inputs: readonly RowInput[]): Promise<BegunRow[]> {
    const query = `select number, data, entries from (${this.elsewhere}) found`;
    return (await db.query<BegunRow>(query, this.elsewhereValues(inputs))).rows;
  }

  /** Takes over their journals. */
  async adoptJournals(db: Queryable, inputs: readonly RowInput[]): Promise<void> {
    if (inputs.length === 0) return;

    await db.query(
      `update ${this.db.schema}.journal moved set key = $2, row_number = found.number from (${this.elsewhere}) found
       where moved.type = $1 and moved.key = found.key and moved.row_number = found.row_number`,
      this.elsewhereValues(inputs),
    );
  }

  private get elsewhere(): string {
    return `select distinct on (source_key) j.key, j.row_number, number, data, entries
      from ${this.unfinished} join unnest($3::text[], $4::int[]) as given (source_key, number) using (source_key)
      where load.type = $1 and load.key <> $2 and load.status in ('running', 'stopped')
        and not exists (select from ${this.db.schema}.journal where type = $1 and key = $2 and row_number = number)
      order by source_key, number, j.key, j.row_number`;
  }

  private elsewhereValues(inputs: readonly RowInput[]): unknown[] {
    const numbers = inputs.map(({ source }) => source.number);
    return [this.type.name, this.key, inputs.map(({ sourceKey }) => sourceKey), numbers];
  }

  /** Locks the journal of a row. False if another load has taken it over. */
  async holdJournal(db: Queryable, rowNumber: number): Promise<boolean> {
    const text = `select from ${this.db.schema}.journal where type = $1 and key = $2 and row_number = $3 for update`;
    return (await db.query(text, [this.type.name, this.key, rowNumber])).rowCount > 0;
  }

  /** Joins each load to the copied rows that have a journal and have not ended. */
  private get unfinished(): string {
    const { schema } = this.db;
    return `${schema}.load_records load
      join ${schema}.journal j on j.type = load.type and j.key = load.key and j.row_number > load.reached
      join ${schema}.load_rows copied on copied.load_id = load.id and copied.row_number = j.row_number`;
  }

  /** How many rows have broken each check. */
  async violationCounts(): Promise<CheckCount[]> {
    const { db, type } = this;
    const { rows } = await db.query<CheckCount>(
      `select check_name as name, check_kind as kind, count(distinct row_number)::int as errors
       from ${db.schema}.error_log where type = $1 and key = $2 and check_name is not null group by 1, 2 order by 1`,
      [type.name, this.key],
    );
    return rows;
  }

  /** @param query gives the `key` and the `data` of each source row */
  async copy(db: Queryable, query: string): Promise<void> {
    await db.query(
      `insert into ${this.db.schema}.load_rows (load_id, row_number, source_key, data)
       select $1, row_number() over (), key, data from (${query}) found`,
      [this.stored.id],
    );
  }

  /** @param rows the key and the data of each row that follows those copied so far */
  async copyRows(db: Queryable, after: number, rows: readonly (readonly (string | null)[])[]): Promise<void> {
    await db.query(
      `insert into ${this.db.schema}.load_rows (load_id, row_number, source_key, data)
       select $1, $2 + place, key, data from unnest($3::text[], $4::text[]) with ordinality as given (key, data, place)`,
      [this.stored.id, after, rows.map(([key]) => key), rows.map(([, data]) => data)],
    );
  }

  async countCopied(db: Queryable): Promise<number> {
    const query = `select max(row_number) as count from ${this.db.schema}.load_rows where load_id = $1 and ${OF_TABLE}`;
    return (await db.query<{ count: number | null }>(query, [this.stored.id])).rows[0]?.count ?? 0;
  }

  async readCopied(db: Queryable, after: number, last: number): Promise<CopiedRow[]> {
    const { rows } = await db.query<CopiedRow>(
      `select row_number as number, source_key as key, data from ${this.db.schema}.load_rows
       where load_id = $1 and row_number > $2 and row_number <= $3 order by row_number`,
      [this.stored.id, after, last],
    );
    return rows;
  }

  async dropCopy(db: Queryable = this.db): Promise<void> {
    await db.query(`delete from ${this.db.schema}.load_rows where load_id = $1`, [this.stored.id]);
  }
}

/** Deletes loads past the retention. One stays if it has rejected rows, or was given an id and can still be resumed. */
export async function forgetOldLoads(
  db: Database,
  { name, retentionMs }: Pick<MessageType, 'name' | 'retentionMs'>,
): Promise<void> {
  if (!Number.isFinite(retentionMs)) return;

  const { schema } = db;
  await db.query(
    `with old as (
       delete from ${schema}.load_records load
       where type = $1 and updated_at < now() - $2::float8 * interval '1 ms' and (status = 'complete' or reached = 0 or not named)
         and not exists (select from ${schema}.rejections r where r.type = $1 and r.key = load.key)
         and not exists (select from ${schema}.journal j where j.type = $1 and j.key = load.key)
       returning id, key
     ), copies as (delete from ${schema}.load_rows where load_id in (select id from old))
     delete from ${schema}.error_log where type = $1 and key in (select key from old)`,
    [name, retentionMs],
  );
}
