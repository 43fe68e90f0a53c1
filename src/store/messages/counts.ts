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
