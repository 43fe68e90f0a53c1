import type { Database, Queryable } from '../postgres/database.js';
import { HANDOVER_PREFIX } from './messages/handovers.js';
import { readyReplays } from './messages/replay-rates.js';
import { IS_UNREPORTED } from './messages/tickets.js';

/** A half-open link gives no error, only silence. */
export const LONGEST_SILENCE_MS = 4000;

/** What Postgres has for a worker to act on. */
export interface PollResult {
  /** By `performance.now()`. The result may be as old as this. */
  readonly askedAt: number;
  readonly disabled: ReadonlySet<string>;
  /** The types with stored messages that are due. */
  readonly due: ReadonlySet<string>;
  /** The types with messages that have ended, and whose broker has yet to be told. */
  readonly unreported: ReadonlySet<string>;
  /** The types of the records that wait for a worker to accept them. */
  readonly handovers: ReadonlySet<string>;
  readonly hasOutbox: boolean;
}

/** One statement for all types. It returns no rows when there is nothing to do. */
export function poll(db: Database, typeNames: readonly string[]): Promise<PollResult> {
  return db.withConnection((connection) => ask(connection, typeNames));
}

async function ask(db: Queryable, typeNames: readonly string[]): Promise<PollResult> {
  const askedAt = performance.now();
  const { rows } = await db.query<{ fact: string; type: string }>(
    `select 'disabled' as fact, type from ${db.schema}.message_types where not enabled
     union all
     select 'due', wanted from unnest($1::text[]) wanted
     where (select min(due_at) from ${db.schema}.message_records where type = wanted and stored) <= now()
       or exists (select from ${readyReplays(db.schema, 'wanted')})
     union all
     select 'unreported', wanted from unnest($1::text[]) wanted
     where (select min(key) from ${db.schema}.message_records where type = wanted and ${IS_UNREPORTED}) is not null
     union all
     select distinct 'handover', type from ${db.schema}.message_records
     where status = 'waiting' and type like '${HANDOVER_PREFIX}%' and not stored
     union all
     select 'outbox', '' where (select min(position) from ${db.schema}.outbox where due_at is null or due_at <= now()) is not null
     union all
     select 'readOnly', '' where current_setting('transaction_read_only') = 'on'`,
    [typeNames],
  );
  const typesWith = (fact: string) => new Set(rows.filter((row) => row.fact === fact).map((row) => row.type));

  // The server's refusal says why, and has the connection replaced, so that after a failover the new primary is found.
  if (typesWith('readOnly').size > 0) await db.query(`delete from ${db.schema}.outbox where false`);

  return {
    askedAt,
    disabled: typesWith('disabled'),
    due: typesWith('due'),
    unreported: typesWith('unreported'),
    handovers: typesWith('handover'),
    hasOutbox: typesWith('outbox').size > 0,
  };
}
