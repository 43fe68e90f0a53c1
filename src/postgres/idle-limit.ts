import type { Queryable } from './connection.js';

/** Postgres ends the transaction of a worker that has frozen or lost its link, and so frees its locks. */
export const IDLE_LIMIT_MS = 10_000;

/** For a transaction that locks messages, which a frozen worker would otherwise keep from the others. */
export async function limitIdleTime(transaction: Queryable): Promise<void> {
  await transaction.query(`set local idle_in_transaction_session_timeout = ${IDLE_LIMIT_MS}`);
}
