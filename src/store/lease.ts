import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../postgres/database.js';

// A lease leaves some work to one process until a time on the database's clock, so that the work of a process that dies
// passes to another. A named lease is a row of `leases`. That of a workflow run or a stored message lives in the leased
// row, beside a counter that rises with each holder and that every write checks, which fences off a former holder.

export const LEASE_MS = 8000;
const RENEW_EVERY_MS = LEASE_MS / 4;

/** SQL for the end of a lease that is taken or renewed now. */
export const LEASE_END = `now() + interval '${LEASE_MS} ms'`;

/** A lease that a crash of Postgres forgets is only given out again, so no commit waits for the disk. */
export const NO_FLUSH = "set_config('synchronous_commit', 'off', true) is not null";

/** Renews a lease until the signal aborts, and calls `onLost` if `renew` gives false. One that throws is tried again. */
export async function keepRenewing(
  renew: () => Promise<boolean>,
  onLost: () => void,
  signal: AbortSignal,
): Promise<void> {
  while (await sleep(RENEW_EVERY_MS, true, { signal }).catch(() => false)) {
    if (!(await renew().catch(() => true))) return onLost();
  }
}

/**
 * Does some work under a named lease, unless another worker holds it. The work calls `renew` between its pieces, and
 * stops if that gives false. Nothing fences a worker that freezes, so each piece must be safe to do twice.
 */
export async function withLease(
  db: Database,
  name: string,
  work: (renew: () => Promise<boolean>) => Promise<void>,
): Promise<void> {
  const values = [name, randomUUID()];
  let renewedAt = Number.NEGATIVE_INFINITY;

  async function renew(): Promise<boolean> {
    if (performance.now() - renewedAt < RENEW_EVERY_MS) return true;

    const askedAt = performance.now();
    const { rowCount } = await db.query(
      `insert into ${db.schema}.leases as l select $1, $2, ${LEASE_END} where ${NO_FLUSH}
       on conflict (name) do update set holder = $2, until = excluded.until where l.holder = $2 or l.until < now()`,
      values,
    );
    if (rowCount === 1) renewedAt = askedAt;
    return rowCount === 1;
  }

  if (!(await renew())) return;
  try {
    await work(renew);
  } finally {
    await db.query(`delete from ${db.schema}.leases where name = $1 and holder = $2 and ${NO_FLUSH}`, values);
  }
}
