import type { Database } from '../postgres/database.js';

/** What Postgres has for a worker to act on. */
export interface News {
  /** By `performance.now()`. The news may be as old as this. */
  readonly askedAt: number;
  readonly disabled: ReadonlySet<string>;
  /** The types with stored messages that are due. */
  readonly due: ReadonlySet<string>;
  readonly hasOutbox: boolean;
}

/** One statement for all types. It returns no rows when there is nothing to do. */
export async function poll(db: Database, typeNames: readonly string[]): Promise<News> {
  const askedAt = performance.now();
  const { rows } = await db.query<{ fact: string; type: string }>(
    `select 'disabled' as fact, type collate "C" as type from ${db.schema}.message_types where not enabled
     union all
     select 'due', wanted from unnest($1::text[]) wanted
     where (select min(due_at) from ${db.schema}.message_records where type = wanted collate "C" and stored) <= now()
     union all
     select 'outbox', '' where (select min(position) from ${db.schema}.outbox) is not null
     union all
     select 'readOnly', '' where current_setting('transaction_read_only') = 'on'`,
    [typeNames],
  );

  const typesWith = (fact: string) => new Set(rows.filter((row) => row.fact === fact).map((row) => row.type));
  if (typesWith('readOnly').size > 0) await failAsWritesDo(db);

  return { askedAt, disabled: typesWith('disabled'), due: typesWith('due'), hasOutbox: typesWith('outbox').size > 0 };
}

/** The server's own error makes the pool drop its connections, so that after a failover it finds the new primary. */
async function failAsWritesDo(db: Database): Promise<void> {
  await db.transaction((tx) => tx.query(`delete from ${db.schema}.outbox where false`));
}
