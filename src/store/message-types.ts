import type { Queryable } from '../postgres/connection.js';

/** A type with no row in `message_types` is enabled. */
export interface TypeState {
  readonly type: string;
  readonly enabled: boolean;
  readonly reason: string | null;
}

export async function setTypeState(db: Queryable, { type, enabled, reason }: TypeState): Promise<void> {
  await db.query(
    `insert into ${db.schema}.message_types (type, enabled, reason) values ($1, $2, $3)
     on conflict (type) do update set enabled = $2, reason = $3, changed_at = now()`,
    [type, enabled, reason],
  );
}

/** For `endJob: disable`. The audit log gets no reason, because a flow may build that from the message. */
export async function disableByFlow(db: Queryable, type: string, reason: string): Promise<void> {
  await db.query(
    `with switched as (
       insert into ${db.schema}.message_types as known (type, enabled, reason) values ($1, false, $2)
       on conflict (type) do update set enabled = false, reason = $2, changed_at = now() where known.enabled
       returning type
     )
     insert into ${db.schema}.audit_log (actor, action, type, detail)
     select 'endJob: disable', 'disable', type, '{}' from switched`,
    [type, reason],
  );
}

export async function disabledTypes(db: Queryable): Promise<Set<string>> {
  const { rows } = await db.query<{ type: string }>(`select type from ${db.schema}.message_types where not enabled`);
  return new Set(rows.map(({ type }) => type));
}
