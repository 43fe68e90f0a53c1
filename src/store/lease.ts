import { randomUUID } from 'node:crypto';
import type { Database } from '../postgres/database.js';

/** How long the work of a worker that has died stays undone. */
const LEASE_MS = 6000;

/** A lease that a crash of Postgres forgets is only given out again, so no commit waits for the disk. */
const UNHURRIED = "set_config('synchronous_commit', 'off', true) is not null";

/**
 * Does some work unless another worker is at it. The work calls `renew` between its pieces, and stops if that gives
 * false. A worker that freezes can overlap with the next, so each piece must be safe to do twice.
 */
export async function withLease(
  db: Database,
  name: string,
  work: (renew: () => Promise<boolean>) => Promise<void>,
): Promise<void> {
  const values = [name, randomUUID()];
  let renewedAt = Number.NEGATIVE_INFINITY;

  async function renew(): Promise<boolean> {
    if (performance.now() - renewedAt < LEASE_MS / 6) return true;

    const askedAt = performance.now();
    const { rowCount } = await db.query(
      `insert into ${db.schema}.leases as l select $1, $2, now() + interval '${LEASE_MS} ms' where ${UNHURRIED}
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
    await db.query(`delete from ${db.schema}.leases where name = $1 and holder = $2 and ${UNHURRIED}`, values);
  }
}
