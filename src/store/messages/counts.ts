import type { Database } from '../../postgres/database.js';
import { selectJson } from '../../postgres/select-json.js';

export interface RecordedStatus {
  readonly type: string;
  readonly enabled: boolean;
  readonly reason: string | null;
  /** When it was last enabled or disabled. */
  readonly changedAt: string | null;
  readonly retrying: number;
  readonly waiting: number;
  readonly dead: number;
}

/** Of these types, and of any other that has unresolved messages. */
export function recordedStatus(db: Database, typeNames: readonly string[]): Promise<RecordedStatus[]> {
  const countOf = (state: string) =>
    `(select type, count(*) as ${state} from ${db.schema}.message_records where status = '${state}' group by type) ${state}`;

  return selectJson<RecordedStatus>(
    db,
    `select type, coalesce(enabled, true) as enabled, reason, changed_at as "changedAt",
       coalesce(retrying, 0) as retrying, coalesce(waiting, 0) as waiting, coalesce(dead, 0) as dead
     from unnest($1::text[]) defined (type)
     ${['retrying', 'waiting', 'dead'].map((state) => `full join ${countOf(state)} using (type)`).join(' ')}
     left join ${db.schema}.message_types using (type)
     order by type`,
    [typeNames],
  );
}

export interface StoreGauges {
  readonly types: readonly RecordedStatus[];
  /** For how long each type's oldest stored message has been due. */
  readonly due: readonly { readonly type: string; readonly seconds: number }[];
  readonly outboxSeconds: number;
}

/** It reads no record of a message that has succeeded, so its cost does not grow with them. */
export async function readGauges(db: Database, typeNames: readonly string[]): Promise<StoreGauges> {
  const firstDue = `select min(due_at) from ${db.schema}.message_records where type = wanted and stored`;
  const firstPublished = `select created_at from ${db.schema}.outbox order by position limit 1`;

  const types = await recordedStatus(db, typeNames);
  const due = await selectJson<StoreGauges['due'][number]>(
    db,
    `select wanted as type, ${secondsSince(firstDue)} as seconds from unnest($1::text[]) wanted`,
    [typeNames],
  );
  const [outbox] = await selectJson<{ seconds: number }>(db, `select ${secondsSince(firstPublished)} as seconds`);
  return { types, due, outboxSeconds: outbox?.seconds ?? 0 };
}

/** 0 for no time, or one yet to come. */
function secondsSince(query: string): string {
  return `greatest(extract(epoch from now() - (${query})), 0)`;
}
