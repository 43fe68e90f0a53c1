import { setTimeout as sleep } from 'node:timers/promises';
import { forgetOldLoads } from '../origins/loads/load-record.js';
import { forgetLoadedKeys } from '../origins/rejected/loaded-keys.js';
import type { Database } from '../postgres/database.js';
import { withLease } from './lease.js';
import { Lines } from './lines.js';
import { purgeUnacknowledged } from './unacknowledged.js';

/** Each piece is a transaction of its own, short enough that no message waits for it. */
const PIECE = 1000;
/** After a piece it rests this many times as long, so that a large backlog of old ids leaves the database to messages. */
const REST = 4;
const LONGEST_REST_MS = 500;

export interface Retained {
  readonly name: string;
  /** Infinity for `forever`. */
  readonly retentionMs: number;
}

/** Of the type in $1, with the retention in $2. */
const EXPIRY = "now() - $2 * interval '1 ms'";

/**
 * Deletes what is resolved and older than its type's retention, on one worker at a time. Gives the number of records
 * and stray rows that went.
 */
export async function purgeExpired(db: Database, types: readonly Retained[], signal?: AbortSignal): Promise<number> {
  let purged = 0;

  await withLease(db, 'retention', async (renew) => {
    for (const { name, retentionMs } of types) {
      await new Lines(db.schema, name).mend(db);
      await forgetLoadedKeys(db, db.schema, name);

      // Postgres has no date that far back, and nothing is that old.
      if (retentionMs > Date.now()) continue;

      await forgetOldLoads(db, { name, retentionMs });
      for (const text of [expiredRecords(db.schema), strayErrors(db.schema)]) {
        for (let count = PIECE; count === PIECE; purged += count) {
          if (signal?.aborted || !(await renew())) return;

          const startedAt = performance.now();
          count = (await db.query(text, [name, retentionMs])).rowCount;
          if (count === PIECE) await sleep(Math.min((performance.now() - startedAt) * REST, LONGEST_REST_MS));
        }
      }
    }

    await purgeUnacknowledged(db);
    // The mark of a message that a worker settled just before it died.
    await db.query(`delete from ${db.schema}.starts where started_at < now() - interval '7 days'`);
  });
  return purged;
}

function strayErrors(schema: string): string {
  return `delete from ${schema}.error_log where id = any (array(
    select id from ${schema}.error_log where type = $1 and key is null and logged_at < ${EXPIRY} limit ${PIECE}))`;
}

/**
 * A record with a rejected row is not resolved, whatever its status: the row may yet be recycled. Records are reached by
 * their place, since old keys lie all over an index that is mostly not in memory.
 */
function expiredRecords(schema: string): string {
  const deleteFrom = (from: string) =>
    `delete from ${schema}.${from} where type = $1 and key = any (array(select key from expired))`;

  return `
    with expired as (
      select ctid, key from ${schema}.message_records r
      where type = $1 and status in ('succeeded', 'discarded') and updated_at < ${EXPIRY} and tickets is null
        and not exists (select from ${schema}.rejections where type = $1 and key = r.key)
      order by updated_at limit ${PIECE} for update skip locked),
    errors as (${deleteFrom('error_log')}),
    journal as (${deleteFrom('journal')})
    delete from ${schema}.message_records where ctid = any (array(select ctid from expired))`;
}
