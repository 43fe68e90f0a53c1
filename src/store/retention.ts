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
/** Deleting records this many times as fast as they came is enough to catch up, so it pauses longer where it can. */
const CATCH_UP = 10;
const LONGEST_PAUSE_MS = 500;
const TURN_MS = 10_000;

export interface Retained {
  readonly name: string;
  /** Infinity for `forever`. */
  readonly retentionMs: number;
  readonly keepBodyMs?: number;
}

/**
 * Deletes what is resolved and older than its type's retention, on one worker at a time. Gives the number of records,
 * errors and bodies that went.
 * @param turnMs how long one backlog, of a type's records, errors or bodies, may keep the others waiting
 */
export async function purgeExpired(
  db: Database,
  types: readonly Retained[],
  signal?: AbortSignal,
  turnMs = TURN_MS,
): Promise<number> {
  let purged = 0;

  await withLease(db, 'retention', async (renew) => {
    const mayGoOn = async () => !signal?.aborted && (await renew());

    /** Gives whether more may be left. */
    async function takeTurn(expire: typeof expireRecords, type: string, ageMs: number): Promise<boolean> {
      const endsAt = performance.now() + turnMs;

      for (let from: string | undefined; await mayGoOn(); ) {
        const startedAt = performance.now();
        const batch = await expire(db, { type, ageMs, limit: BATCH_SIZE, from });
        purged += batch.count;
        if (batch.count < BATCH_SIZE) return false;

        await sleep(pauseAfter(batch, performance.now() - startedAt, types.length));
        if (performance.now() > endsAt) break;
        from = batch.last;
      }
      return true;
    }

    for (let hasMore = true; hasMore; ) {
      hasMore = false;

      for (const { name, retentionMs, keepBodyMs = 0 } of types) {
        if (!(await mayGoOn())) return;
        await new KeyQueues(name).advanceStuck(db);
        await forgetLoadedKeys(db, name);

        // Postgres has no date that far back, and nothing is that old.
        const isForever = retentionMs > Date.now();
        if (!isForever) await forgetOldLoads(db, { name, retentionMs });

        for (const expire of isForever ? [expireBodies] : [expireRecords, expireErrors, expireBodies]) {
          if (await takeTurn(expire, name, expire === expireBodies ? keepBodyMs : retentionMs)) hasMore = true;
        }
      }

      await purgeUnacknowledged(db);
      await expireStartCounts(db);
      await purgeNotifications(db);
    }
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
