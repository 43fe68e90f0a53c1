import type { Queryable } from '../postgres/connection.js';

/** Names a row of a job. */
export interface RowPlace {
  readonly type: string;
  readonly key: string | null;
  readonly number: number;
}

/**
 * Deletes from the table `t` whatever it holds of the rows that `$1` lists, as JSON.
 *
 * Each place has its own type. Given one type for all, Postgres takes it for rare until the table has been analysed,
 * and compares every row of that type with every place.
 */
export function forgetText(schema: string, table: string): string {
  return `delete from ${schema}.${table} t using json_to_recordset($1) as given (type text, key text, number int)
    where t.type = given.type and t.key = given.key and t.row_number = given.number`;
}

/** Deletes the errors that were logged for these rows. What ended their job stays. */
export async function forgetErrors(db: Queryable, places: readonly RowPlace[]): Promise<void> {
  if (places.length === 0) return;
  await db.query(`${forgetText(db.schema, 'error_log')} and severity = 'error'`, [JSON.stringify(places)]);
}
