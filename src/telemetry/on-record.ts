import type { Database } from '../postgres/database.js';
import { selectJson } from '../postgres/select-json.js';
import { type RecordedStatus, recordedStatus } from '../store/messages/counts.js';

export interface OnRecord {
  readonly types: readonly RecordedStatus[];
  /** For how long each type's oldest stored message has been due. */
  readonly due: readonly { readonly type: string; readonly seconds: number }[];
  readonly outboxSeconds: number;
}

/** It reads no record of a message that has succeeded, so its cost does not grow with them. */
export async function readOnRecord(db: Database, typeNames: readonly string[]): Promise<OnRecord> {
  const firstDue = `select min(due_at) from ${db.schema}.message_records where type = wanted and stored`;
  const firstPublished = `select created_at from ${db.schema}.outbox order by position limit 1`;

  const types = await recordedStatus(db, typeNames);
  const due = await selectJson<OnRecord['due'][number]>(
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
