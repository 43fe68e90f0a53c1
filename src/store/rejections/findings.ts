import type { Queryable } from '../../postgres/connection.js';

/** Each run replaces a check's findings, so Postgres's statistics may say that there are few, when there are millions. */
const NO_NESTED_LOOPS = 'set local enable_nestloop = off';
const ANY_JOIN = 'set local enable_nestloop to default';

/** The rejected rows and logged errors of a static check, within the transaction of one run. */
export class StoredFindings {
  /** Some row that stays has lost an error, so its reason is out of date. */
  private hasLostErrors = false;

  constructor(
    private readonly connection: Queryable,

    private readonly check: string,
  ) {}

  /** Drops what earlier runs found, except for the rows that they removed. */
  async forget(only: string | undefined): Promise<void> {
    const { schema } = this.connection;
    await this.connection.query(NO_NESTED_LOOPS);
    const sameRow = 'e.type = r.type and e.key = r.key and e.row_number = r.row_number';

    const errors = await this.connection.query(
      `delete from ${schema}.error_log e where type = $1 and ($2::text is null or check_name = $2)
         and not exists (select from ${schema}.rejections r where ${sameRow} and removed)`,
      [this.check, only],
    );
    const rows = await this.connection.query(
      `delete from ${schema}.rejections r where type = $1 and not removed
         and ($2::text is null or not exists (select from ${schema}.error_log e where ${sameRow}))`,
      [this.check, only],
    );
    this.hasLostErrors = errors.rowCount > rows.rowCount;
    await this.connection.query(ANY_JOIN);
  }

  add(key: string, removed: boolean, rejections: readonly object[], entries: readonly object[]): Promise<unknown> {
    const { schema } = this.connection;
    return Promise.all([
      this.connection.query(
        `insert into ${schema}.rejections (type, key, removed, row_number, data, source_key, reason, check_names)
         select $1, $2, $3, number, data::jsonb, key, reason, checks
         from json_to_recordset($4) as given (number int, data text, key text, reason text, checks text)`,
        [this.check, key, removed, JSON.stringify(rejections)],
      ),
      this.connection.query(
        `insert into ${schema}.error_log (type, key, severity, row_number, check_name, check_kind, message)
         select $1, $2, 'error', * from json_to_recordset($3) as given (number int, name text, kind text, message text)`,
        [this.check, key, JSON.stringify(entries)],
      ),
    ]);
  }

  /** After a run of one check: a row that the others had found before is kept once, with all its errors. */
  async mergeInto(key: string): Promise<void> {
    const { schema } = this.connection;
    await this.connection.query(NO_NESTED_LOOPS);

    const merged = await this.connection.query(
      `with shared as (
         select data from ${schema}.rejections where type = $1 and key = $2
         intersect select data from ${schema}.rejections where type = $1 and key <> $2 and not removed
       ), numbered as (
         select id, key, row_number, data, row_number() over (partition by key = $2, data) as copy
         from shared join ${schema}.rejections using (data) where type = $1 and (key = $2 or not removed)
       ), pairs as (
         select earlier.*, later.row_number as number from numbered earlier join numbered later using (data, copy)
         where earlier.key <> $2 and later.key = $2
       ), moved as (
         update ${schema}.error_log e set key = $2, row_number = number from pairs
         where e.type = $1 and e.key = pairs.key and e.row_number = pairs.row_number)
       delete from ${schema}.rejections where id in (select id from pairs)`,
      [this.check, key],
    );
    if (merged.rowCount > 0 || this.hasLostErrors) await this.rewriteReasons();
    await this.connection.query(ANY_JOIN);
  }

  private async rewriteReasons(): Promise<void> {
    const { schema } = this.connection;
    await this.connection.query(
      `update ${schema}.rejections r set reason = errors.reason, check_names = errors.checks from (
         select key, row_number, string_agg(message, '; ' order by id) as reason,
           string_agg(distinct check_name, chr(31)) as checks
         from ${schema}.error_log where type = $1 group by 1, 2) errors
       where r.type = $1 and r.key = errors.key and r.row_number = errors.row_number
         and (r.reason, r.check_names) is distinct from (errors.reason, errors.checks)`,
      [this.check],
    );
  }
}
