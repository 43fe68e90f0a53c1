import type { Database, Queryable } from '../postgres/database.js';

/** The `schema.sql` that last ran. Only the embedded database has this table. */
export async function readAppliedSchema(db: Database): Promise<string | undefined> {
  await db.query(`create table if not exists ${db.schema}.applied_schema (script text not null)`);
  return (await db.query<{ script: string }>(`select script from ${db.schema}.applied_schema`)).rows[0]?.script;
}

export async function saveAppliedSchema(transaction: Queryable, script: string): Promise<void> {
  await transaction.query(`delete from ${transaction.schema}.applied_schema`);
  await transaction.query(`insert into ${transaction.schema}.applied_schema values ($1)`, [script]);
}
