import { randomUUID } from 'node:crypto';
import type { Database, Queryable } from '../postgres/database.js';
import { arrayLiteral } from '../postgres/quote.js';

const THIS_PROCESS = randomUUID();

/** A redelivered message, and how the keys of messages that are equal to it begin. */
export interface Redelivery {
  readonly key: string;
  readonly prefix: string;
}

/** The table `unacknowledged`, for the messages of one type. Each row accounts for one redelivery at most. */
export class Unacknowledged {
  private readonly table: string;
  private readonly isOpen: string;

  constructor(
    schema: string,
    private readonly type: string,
  ) {
    this.table = `${schema}.unacknowledged`;
    this.isOpen = isOpen(schema);
  }

  async add(db: Queryable, queue: string, keys: readonly string[], overdue = false): Promise<void> {
    await db.query(
      `insert into ${this.table} (key, type, queue, worker, overdue)
       select unnest($1::text[]), $2, $3, $4, $5 on conflict (key) do update set claimed_at = now()`,
      [arrayLiteral(keys), this.type, queue, THIS_PROCESS, overdue],
    );
  }

  async remove(db: Queryable, keys: readonly string[]): Promise<void> {
    await db.query(`delete from ${this.table} where key = any ($1)`, [arrayLiteral(keys)]);
  }

  /** For records that have been moved to this type under their old keys. */
  async takeOver(db: Queryable, keys: readonly string[]): Promise<void> {
    await db.query(`update ${this.table} set type = $1 where key = any ($2)`, [this.type, arrayLiteral(keys)]);
  }

  /** The workers that have yet to confirm what they claimed from the queue before that time. */
  async owingWorkers(db: Queryable, queue: string, before: string): Promise<string[]> {
    const { rows } = await db.query<{ worker: string }>(
      `select distinct worker from ${this.table} u
       where queue = $1 and claimed_at <= $2 and not overdue and ${this.isOpen}`,
      [queue, before],
    );
    return rows.map(({ worker }) => worker);
  }

  async markOverdue(db: Queryable, queue: string, workers: readonly string[]): Promise<void> {
    await db.query(
      `update ${this.table} set overdue = true where key = any (array(
         select key from ${this.table} where queue = $1 and worker = any ($2) and not overdue for update skip locked))`,
      [queue, workers],
    );
  }

  /**
   * Matches as many of the redeliveries as it can with a row each, and gives their keys.
   * @param claimed the keys that this transaction has claimed, whose records prove nothing yet
   */
  async match(
    db: Queryable,
    redeliveries: readonly Redelivery[],
    claimed: readonly string[],
    among: 'overdue' | 'all',
  ): Promise<string[]> {
    const keys = arrayLiteral(redeliveries.map(({ key }) => key));
    const [, { rows }] = await Promise.all([
      db.query(`update ${this.table} set matched_key = null where matched_type = $1 and matched_key = any ($2)`, [
        this.type,
        keys,
      ]),
      db.query<{ key: string }>(
        `with alike as (
           select prefix, array_agg(key order by place) as keys
           from unnest($2::text[], $3::text[]) with ordinality as given (key, prefix, place) group by prefix
         ), pairs as (
           select found.key, keys[row_number() over (partition by prefix)] as redelivery from alike, lateral (
             select key from ${this.table} u
             where key > prefix and key < prefix || '~' and (overdue or $5) and key <> all ($4) and ${this.isOpen}
             order by overdue desc limit cardinality(keys)) found)
         update ${this.table} u set matched_type = $1, matched_key = redelivery
         from pairs where u.key = pairs.key returning redelivery as key`,
        [
          this.type,
          keys,
          arrayLiteral(redeliveries.map(({ prefix }) => prefix)),
          arrayLiteral(claimed),
          among === 'all',
        ],
      ),
    ]);
    return rows.map(({ key }) => key);
  }
}

/** Deletes the rows that can no longer put a message in doubt. */
export async function purgeUnacknowledged(db: Database): Promise<void> {
  await db.query(
    `delete from ${db.schema}.unacknowledged where key = any (array(
       select key from ${db.schema}.unacknowledged u
       where claimed_at < now() - interval '1 minute' and not (${isOpen(db.schema)}) for update skip locked))`,
  );
}

/**
 * Of the row `u`: its message is on record, and no redelivery on record has been matched with it. A claim can be taken
 * back before the commit, which leaves a row or a match with no record.
 */
function isOpen(schema: string): string {
  const record = `select true from ${schema}.message_records`;
  return `(${record} where type = u.type and key = u.key) is not null
    and (${record} where type = u.matched_type and key = u.matched_key) is null`;
}
