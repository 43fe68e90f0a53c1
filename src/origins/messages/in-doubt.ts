import { setTimeout as sleep } from 'node:timers/promises';
import type { Database, Queryable } from '../../postgres/database.js';
import { DatabaseFault } from '../../postgres/error-class.js';
import { lockByName } from '../../postgres/named-lock.js';
import { uncountedRange, unnamedPrefix } from '../../store/messages/record-key.js';
import { Records } from '../../store/messages/records.js';
import { fingerprintOf, type Job } from './job.js';

// A message with no id cannot be told from an equal one. So those that have committed are counted until the broker has
// their acknowledgement, and a redelivery is in doubt only while that count of its equals is not used up.

export const IN_DOUBT =
  'This message has no id and was delivered again after a crash, when an equal one had been committed but not ' +
  'acknowledged. It may be the same message: replay it if it is not, and discard it if it is.';

/** A worker that is well confirms its acknowledgements much sooner. */
const CONFIRMATION_MS = 5000;
const LOOK_MS = 25;

/** What is known of jobs with no id, which a record cannot tell from another delivery of themselves. */
export interface Doubts {
  /** Redelivered, and perhaps applied already. */
  readonly inDoubt: ReadonlySet<Job>;
  /** Their broker has taken them back, so they are left to whoever gets them next. */
  readonly lost: ReadonlySet<Job>;
}

const NONE: Doubts = { inDoubt: new Set(), lost: new Set() };

/** It came from a broker, and its key is one that this worker made up. */
export function isUnnamed({ idFrom, storedVersion }: Job): boolean {
  return idFrom === 'nowhere' && storedVersion === undefined;
}

/** Redelivered with no broker's id. A formula's id does not help: a worker without that formula may have had it first. */
function isUnnamedRedelivery({ incoming, idFrom, storedVersion }: Job): boolean {
  return incoming.redelivered && !incoming.id && idFrom !== 'mark' && storedVersion === undefined;
}

/** A transaction holds it shared while it runs messages with no id, so whoever holds it exclusively sees all their commits. */
function lockUnnamed(transaction: Queryable, records: Records, mode: 'exclusive' | 'shared'): Promise<void> {
  return lockByName(transaction, `nameless ${records.name}`, mode);
}

/**
 * Lets the workers that are well confirm what they have committed, so that only the commits of one that is not can put
 * these jobs in doubt. Call it outside any transaction.
 */
export async function awaitOtherWorkers(
  db: Database,
  type: string,
  queue: string,
  jobs: readonly Job[],
): Promise<void> {
  const redelivered = jobs.filter((job) => isUnnamedRedelivery(job) && !job.hasAwaitedOthers);
  if (redelivered.length === 0) return;

  const records = new Records(db.schema, type);
  const now = await db.transaction(async (transaction) => {
    await lockUnnamed(transaction, records, 'exclusive');
    return (await transaction.query<{ now: string }>('select clock_timestamp()::text as now')).rows[0]?.now as string;
  });

  const deadline = performance.now() + CONFIRMATION_MS;
  let owing = await records.unacknowledged.owingWorkers(db, queue, now);
  while (owing.length > 0 && performance.now() < deadline) {
    await sleep(LOOK_MS);
    owing = await records.unacknowledged.owingWorkers(db, queue, now);
  }

  if (owing.length > 0) {
    // One whose link has gone silent may have gone on committing meanwhile.
    await db.transaction(async (transaction) => {
      await lockUnnamed(transaction, records, 'exclusive');
      await records.unacknowledged.markOverdue(transaction, queue, owing);
    });
  }
  for (const job of redelivered) job.hasAwaitedOthers = true;
}

/** Call it after the claim, in the same transaction, with the keys that had a record before. */
export async function doubtsAbout(
  transaction: Queryable,
  records: Records,
  jobs: readonly Job[],
  known: ReadonlyMap<string, unknown>,
): Promise<Doubts> {
  const concerned = jobs.filter((job) => job.id === null || isUnnamedRedelivery(job));
  if (concerned.every(({ storedVersion }) => storedVersion !== undefined)) return NONE;

  // The worker that lost a message may still be running it. Its commit must be seen, or must not come.
  const fresh = concerned.filter(({ key }) => !known.has(key));
  const counted = fresh.filter((job) => isUnnamed(job) && job.incoming.queue !== undefined);
  const queue = counted[0]?.incoming.queue;
  await Promise.all([
    lockUnnamed(transaction, records, fresh.some(isUnnamedRedelivery) ? 'exclusive' : 'shared'),
    queue !== undefined && records.unacknowledged.add(transaction, queue, keysOf(counted)),
  ]);

  // While the lock is held, a message that the broker takes back from now on waits for this commit.
  if ((await counted.at(-1)?.incoming.checkLink?.()) === false) {
    throw new DatabaseFault(
      'contention',
      'The broker does not answer, and may have given its messages to another worker.',
    );
  }

  const lost = new Set(fresh.filter((job) => isUnnamed(job) && job.incoming.isLost));
  const redelivered = fresh.filter((job) => isUnnamedRedelivery(job) && !lost.has(job));
  if (redelivered.length === 0) return { ...NONE, lost };

  const claimed = keysOf(jobs).filter((key) => !known.has(key));
  return { inDoubt: await perhapsApplied(transaction, records, redelivered, claimed), lost };
}

async function perhapsApplied(
  transaction: Queryable,
  records: Records,
  redelivered: readonly Job[],
  claimed: readonly string[],
): Promise<Set<Job>> {
  const redeliveries = redelivered.map(({ key, incoming, bodyHash }) => ({
    key,
    prefix: unnamedPrefix(bodyHash, fingerprintOf(incoming, bodyHash)),
  }));
  const among = redelivered.every((job) => job.hasAwaitedOthers) ? 'overdue' : 'all';
  const ranges = [...new Set(redelivered.map(({ bodyHash }) => bodyHash))].map(uncountedRange);

  const [matched, uncounted] = await Promise.all([
    records.unacknowledged.match(transaction, redeliveries, claimed, among).then((keys) => new Set(keys)),
    records.applied(transaction, ranges, claimed).then((lows) => new Set(lows)),
  ]);
  const hasUncountedEqual = (job: Job) => job.wasNamedByFormula || uncounted.has(uncountedRange(job.bodyHash)[0]);
  return new Set(redelivered.filter((job) => matched.has(job.key) || hasUncountedEqual(job)));
}

function keysOf(jobs: readonly Job[]): string[] {
  return jobs.map(({ key }) => key);
}
