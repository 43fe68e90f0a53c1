import type { Queryable } from '../postgres/connection.js';

/** A type with no row in `message_types` is enabled. */
export interface TypeState {
  readonly type: string;
  readonly enabled: boolean;
  readonly reason: string | null;
}

export async function setTypeState(db: Queryable, schema: string, { type, enabled, reason }: TypeState): Promise<void> {
  await db.query(
    `insert into ${schema}.message_types (type, enabled, reason) values ($1, $2, $3)
     on conflict (type) do update set enabled = $2, reason = $3, changed_at = now()`,
    [type, enabled, reason],
  );
}
