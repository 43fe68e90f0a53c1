import type { Queryable } from './database.js';

/** Rows as Postgres writes them in JSON: numbers and booleans as such, times as ISO 8601 text. */
export async function selectJson<Row>(db: Queryable, query: string, values: unknown[] = []): Promise<Row[]> {
  const { rows } = await db.query<{ json: string }>(
    `select to_json(found)::text as json from (${query}) found`,
    values,
  );
  return rows.map((row) => JSON.parse(row.json));
}
