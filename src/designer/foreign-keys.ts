import type { Database } from '../postgres/database.js';
import { quoteTable } from '../postgres/quote.js';
import { findTable } from '../target/catalog.js';

export interface ForeignKey {
  readonly columns: readonly string[];
  /** The table that it refers to, as a step would name it: with no schema if it needs none, and then with it. */
  readonly parentNames: readonly [string, string];
  readonly parentColumns: readonly string[];
}

const columnNames = (table: string, numbers: string) => `array(
  select attname::text from unnest(${numbers}) with ordinality listed (number, position)
  join pg_attribute on attrelid = ${table} and attnum = number order by position)`;

export async function foreignKeys(db: Database, table: string): Promise<ForeignKey[]> {
  const { rows } = await db.query<ForeignKey>(
    `select ${columnNames('conrelid', 'conkey')} as columns, ${columnNames('confrelid', 'confkey')} as "parentColumns",
       array[case when pg_table_is_visible(c.oid) then '' else nspname || '.' end || relname, nspname || '.' || relname]
         as "parentNames"
     from pg_constraint k join pg_class c on c.oid = confrelid join pg_namespace n on n.oid = c.relnamespace
     where contype = 'f' and conrelid = $1::regclass and conparentid = 0 order by k.oid`,
    [quoteTable(await findTable(db, table))],
  );
  return rows;
}
