import type { Queryable } from '../../postgres/connection.js';

const GRACE = "interval '5 s'";

/** The broker should have brought it back by now, though it may round a delay up by a third. */
const IS_OVERDUE = `status = 'retrying' and not stored and due_at < now() - ${GRACE}
  and due_at + (due_at - updated_at) / 3 < now() - ${GRACE}`;

/** Those of the types that have a retry which the broker has not brought back. */
export async function typesWithOverdue(db: Queryable, schema: string, types: readonly string[]): Promise<string[]> {
  const { rows } = await db.query<{ type: string }>(
    `select wanted as type from unnest($1::text[]) wanted
     where exists (select from ${schema}.message_records where type = wanted and ${IS_OVERDUE} offset 0)`,
    [types],
  );
  return rows.map(({ type }) => type);
}

/** Has them run from Postgres, which keeps their bodies. The broker's copy, if it ever comes, is then a duplicate. */
export async function storeOverdue(db: Queryable, schema: string, types: readonly string[]): Promise<number> {
  const { rowCount } = await db.query(
    `update ${schema}.message_records set stored = true, version = version + 1 where (type, key) in (
       select type, key from ${schema}.message_records
       where type = any ($1) and ${IS_OVERDUE} and body is not null for update skip locked)`,
    [types],
  );
  return rowCount;
}
