import type { Database } from '../postgres/database.js';

/** True for one caller in each period of `everyMs`, and for none while the type is disabled. */
export async function claimRecycling(db: Database, type: string, everyMs: number): Promise<boolean> {
  const { schema } = db;
  const { rowCount } = await db.query(
    `insert into ${schema}.recyclings as last (type, started_at)
     select $1, now()
     where not exists (select from ${schema}.message_types where type = $1 and not enabled)
       and not exists (
         select from ${schema}.recyclings where type = $1 and started_at > now() - $2::float8 * interval '1 ms')
     on conflict (type) do update set started_at = now()
     where last.started_at <= now() - $2::float8 * interval '1 ms'`,
    [type, everyMs],
  );
  return rowCount > 0;
}
