import type { Connection } from '../../postgres/connection.js';
import { DatabaseFault } from '../../postgres/error-class.js';
import type { FormerQuery } from '../../store/messages/claimer.js';
import type { MessageRecord, Records } from '../../store/messages/records.js';
import { type Doubts, doubtsAbout, isUnnamed } from './in-doubt.js';
import { fingerprintOf, type Job, originOf } from './job.js';

export interface ClaimedJobs {
  readonly enabled: boolean;
  /** The records that were there before, locked, by key. */
  readonly known: ReadonlyMap<string, MessageRecord>;
  readonly doubts: Doubts;
}

/** Sends a claim before any write, and fails the transaction should that be rejected. */
export type Assume = (claim: () => Promise<void>) => void;

/**
 * Puts each job's key on record. A message that was recorded while its type had another `id`, or none, takes the key
 * that it had then, and so is settled from that record or goes on from its journal.
 * @param assume is used in place of waiting, where the jobs are likely to be new
 */
export async function claimJobs(
  connection: Connection,
  records: Records,
  jobs: readonly Job[],
  assume?: Assume,
): Promise<ClaimedJobs> {
  const firsts = new Map<string, Job>();
  for (const job of jobs) if (!firsts.has(job.key)) firsts.set(job.key, job);

  if (assume && records.claimer.expectsNew && jobs.every(looksNew)) {
    assume(() => records.claimer.claimNew(connection, firsts));
    const known = new Map<string, MessageRecord>();
    return { enabled: true, known, doubts: await doubtsAbout(connection, records, jobs, known) };
  }

  // Messages from Postgres have their records, unless these were purged just now, and a claim would be wasted on them.
  const areStored = jobs.every(({ storedVersion }) => storedVersion !== undefined);
  const stored = areStored ? await records.lock(connection, [...firsts.keys()]) : [];
  for (const { key } of stored) firsts.delete(key);

  const seekers = jobs.filter(mayHaveFormerKey);
  const [formerKeys, claimed] = await Promise.all([
    records.claimer.formerKeys(connection, seekers.map(formerQueryOf)),
    records.claim(connection, firsts),
  ]);

  const knownKeys = new Set(claimed.known);
  if (takeFormerKeys(seekers, formerKeys, knownKeys)) {
    const freshKeys = [...firsts.keys()].filter((key) => !knownKeys.has(key));
    await records.unclaim(connection, freshKeys);
    return claimJobs(connection, records, jobs);
  }

  const found = knownKeys.size > 0 ? await records.lock(connection, claimed.known) : [];
  if (found.length < knownKeys.size) throw new DatabaseFault('contention', 'A record was purged as it was claimed.');

  const known = new Map([...stored, ...found].map((record) => [record.key, record]));
  return { enabled: claimed.enabled, known, doubts: await doubtsAbout(connection, records, jobs, known) };
}

function hasBeenDelivered({ incoming }: Job): boolean {
  return incoming.redelivered || incoming.mark !== undefined;
}

function looksNew(job: Job): boolean {
  return job.storedVersion === undefined && !hasBeenDelivered(job) && !mayHaveFormerKey(job);
}

function mayHaveFormerKey(job: Job): boolean {
  const hasOtherKey = job.brokerKey !== undefined && job.brokerKey !== job.key;
  return job.storedVersion === undefined && !job.hasFormerKey && (hasOtherKey || hasBeenDelivered(job));
}

function formerQueryOf(job: Job): FormerQuery {
  const { brokerKey, bodyHash, incoming } = job;
  const origin = hasBeenDelivered(job) ? job.origin || originOf(fingerprintOf(incoming, bodyHash)) : undefined;
  return { brokerKey, bodyHash, origin };
}

/** Whether any job changed its key. */
function takeFormerKeys(
  jobs: readonly Job[],
  former: ReadonlyMap<number, string>,
  known: ReadonlySet<string>,
): boolean {
  let hasChanged = false;

  for (const [index, key] of former) {
    const job = jobs[index] as Job;
    if (known.has(job.key)) continue;

    // With no id at all, it may as well be a new message that is equal to that one.
    if (isUnnamed(job)) job.wasNamedByFormula = true;
    else {
      Object.assign(job, { key, hasFormerKey: true });
      hasChanged = true;
    }
  }
  return hasChanged;
}
