import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../postgres/database.js';
import { withLease } from './lease.js';
import { forgetLoadedKeys } from './loaded-keys.js';
import { forgetOldLoads } from './loads/load-record.js';
import { type Expired, type Expiring, expireBodies, expireRecords } from './messages/expiry.js';
import { KeyQueues } from './messages/key-queues.js';
import { purgeNotifications } from './notifications.js';
import { expireStartCounts } from './starts.js';
import { purgeUnacknowledged } from './unacknowledged.js';

/** Each batch is a transaction of its own, short enough that no message waits for it. */
const BATCH_SIZE = 1000;
/** After a batch it pauses at least this many times as long, so that old ids leave the database to messages. */
const PAUSE_FACTOR = 4;
/** Nor does it delete records more than this many times as fast as they came, which is enough to catch up. */
const CATCH_UP = 10;
const LONGEST_PAUSE_MS = 500;

export interface Retained {
  readonly name: string;
  /** Infinity for `forever`. */
  readonly retentionMs: number;
  readonly keepBodyMs?: number;
}

/**
 * Deletes what is resolved and older than its type's retention, on one worker at a time. Gives the number of records,
 * errors and bodies that went.
 */
export async function purgeExpired(db: Database, types: readonly Retained[], signal?: AbortSignal): Promise<number> {
  let purged = 0;

  await withLease(db, 'retention', async (renew) => {
    for (const { name, retentionMs, keepBodyMs = 0 } of types) {
      await new KeyQueues(name).advanceStuck(db);
      await forgetLoadedKeys(db, name);

      // Postgres has no date that far back, and nothing is that old.
      const isForever = retentionMs > Date.now();
      if (!isForever) await forgetOldLoads(db, { name, retentionMs });

      for (const expire of isForever ? [expireBodies] : [expireRecords, expireErrors, expireBodies]) {
        const ageMs = expire === expireBodies ? keepBodyMs : retentionMs;

        for (let batch: Expired = { count: BATCH_SIZE }; batch.count === BATCH_SIZE; purged += batch.count) {
          if (signal?.aborted || !(await renew())) return;

          const startedAt = performance.now();
          batch = await expire(db, { type: name, ageMs, limit: BATCH_SIZE, from: batch.last });
          if (batch.count === BATCH_SIZE) await sleep(pauseAfter(batch, performance.now() - startedAt, types.length));
        }
      }
    }

    await purgeUnacknowledged(db);
    await expireStartCounts(db);
    await purgeNotifications(db);
  });
  return purged;
}

/** The types take turns, so each must go that much faster in its own. */
export function pauseAfter({ spanMs = 0 }: Expired, tookMs: number, types: number): number {
  return Math.min(Math.max(tookMs * PAUSE_FACTOR, spanMs / (CATCH_UP * types)), LONGEST_PAUSE_MS);
}

/** Only the errors that belong to no record. The others go with theirs. */
async function expireErrors(db: Database, { type, ageMs, limit }: Expiring): Promise<Expired> {
  const { rowCount } = await db.query(
    `delete from ${db.schema}.error_log where id = any (array(select id from ${db.schema}.error_log
       where type = $1 and key is null and logged_at < now() - $2 * interval '1 ms' limit ${limit}))`,
    [type, ageMs],
  );
  return { count: rowCount };
}
