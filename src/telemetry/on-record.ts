import { selectJson } from '../admin/select-json.js';
import type { Database } from '../postgres/database.js';

export interface TypeOnRecord {
  readonly type: string;
  readonly disabled: number;
  readonly retrying: number;
  readonly waiting: number;
  readonly dead: number;
  /** For how long its oldest stored message has been due. */
  readonly dueSeconds: number;
}

export interface OnRecord {
  readonly types: readonly TypeOnRecord[];
  readonly outboxSeconds: number;
}

/** It reads only partial indexes, which a message that has succeeded is not in. */
export async function readOnRecord(db: Database, typeNames: readonly string[]): Promise<OnRecord> {
  const ofType = `from ${db.schema}.message_records where type = named.type collate "C"`;
  const counts = ['retrying', 'waiting', 'dead'].map(
    (status) => `(select count(*) ${ofType} and status = '${status}') as ${status}`,
  );

  const types = await selectJson<TypeOnRecord>(
    db,
    `select type, ${counts.join(', ')}, ${secondsSince(`select min(due_at) ${ofType} and stored`)} as "dueSeconds",
       (select count(*) from ${db.schema}.message_types where type = named.type and not enabled) as disabled
     from unnest($1::text[]) named (type)`,
    [typeNames],
  );
  const [outbox] = await selectJson<{ seconds: number }>(
    db,
    `select ${secondsSince(`select created_at from ${db.schema}.outbox order by position limit 1`)} as seconds`,
  );
  return { types, outboxSeconds: outbox?.seconds ?? 0 };
}

/** 0 for no time, or one yet to come. */
function secondsSince(query: string): string {
  return `greatest(extract(epoch from now() - (${query})), 0)`;
}
