import type { MessageType } from '../../definition/message-type.js';
import type { Connection } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { envelopeText } from '../../store/messages/envelope.js';
import { KeyQueues } from '../../store/messages/key-queues.js';
import { suffixed } from '../../store/messages/record-key.js';
import { type MessageRecord, type RecordChange, Records } from '../../store/messages/records.js';
import { cleanText } from '../../values/clean-text.js';
import { claimJobs } from './claim-jobs.js';
import { IN_DOUBT } from './in-doubt.js';
import { type Incoming, type Job, refusedJob } from './job.js';
import { orderKeysOf } from './key-order.js';
import { CONFLICT, triage } from './triage.js';

function recordOf({ key, bodyHash, incoming }: Job): Omit<RecordChange, 'status'> {
  return {
    key,
    bodyHash,
    attempts: 0,
    reached: 0,
    stored: false,
    body: incoming.body,
    envelope: envelopeText(incoming),
  };
}

/** The record of a message that never ran. */
export function deadRecord(job: Job, reason: string): RecordChange {
  return { ...recordOf(job), status: 'dead', reason: cleanText(reason, 4000) };
}

/** The record of a message that is to run from Postgres. With an order key it is due once it heads its line. */
export function waitingRecord(job: Job, earlier?: MessageRecord): RecordChange {
  const { orderKey } = job;
  const { attempts = 0, reached = 0 } = earlier ?? {};
  const dueInMs = orderKey === undefined ? 0 : undefined;
  return { ...recordOf(job), status: 'waiting', stored: true, attempts, reached, orderKey, dueInMs };
}

/** The dead letter for a message whose id belongs to another body. */
export function conflictRecord(job: Job): RecordChange {
  return deadRecord({ ...job, key: suffixed(job.key, job.bodyHash) }, CONFLICT);
}

/** Moves messages from their broker into Postgres, to run from there in this order. Acknowledge them afterwards. */
export async function storeJobs(db: Database, type: MessageType, jobs: readonly Job[]): Promise<void> {
  await hold(db, type.name, jobs, (job) => waitingRecord(job));
}

/** Makes a dead letter of a message that no type takes. */
export async function deadLetterMessage(
  db: Database,
  typeName: string,
  incoming: Incoming,
  reason: string,
): Promise<void> {
  await hold(db, typeName, [refusedJob(incoming, reason)], (job) => deadRecord(job, reason));
}

/** Makes a dead letter of each job, for its `refusal`, unless it has been dealt with. Gives those that became one. */
export function deadLetterJobs(db: Database, typeName: string, jobs: readonly Job[]): Promise<Job[]> {
  return hold(db, typeName, jobs, (job) => deadRecord(job, job.refusal ?? ''));
}

/** Keeps messages that this worker does not accept for one that may. No lane takes a record that is not `stored`. */
export async function handOver(db: Database, typeName: string, jobs: readonly Job[]): Promise<void> {
  await hold(db, typeName, jobs, (job) => ({ ...recordOf(job), status: 'waiting' }));
}

function hold(db: Database, type: string, jobs: readonly Job[], recordFor: (job: Job) => RecordChange): Promise<Job[]> {
  return db.transaction((transaction) => holdJobs(transaction, db.schema, type, jobs, recordFor));
}

/** Gives each message a record that holds its body, unless it has been dealt with. Resolves to those that got one. */
export async function holdJobs(
  transaction: Connection,
  schema: string,
  type: string,
  jobs: readonly Job[],
  recordFor: (job: Job) => RecordChange,
): Promise<Job[]> {
  const records = new Records(schema, type);

  // A worker that freezes here must not keep these messages from the next.
  await transaction.query("set local idle_in_transaction_session_timeout = '10s'");
  const { known, doubts } = await claimJobs(transaction, records, jobs);

  const unclaimed: string[] = [];
  const conflicts: RecordChange[] = [];
  const held = new Map<string, RecordChange>();
  for (const job of jobs) {
    const record = known.get(job.key);
    const first = held.get(job.key);
    const verdict = record ? triage(job, record) : 'run';

    if (verdict === 'conflict' || (first && first.bodyHash !== job.bodyHash && job.idFrom !== 'formula')) {
      conflicts.push(conflictRecord(job));
    } else if (!record && doubts.lost.has(job)) unclaimed.push(job.key);
    else if (!record && doubts.inDoubt.has(job)) held.set(job.key, deadRecord(job, IN_DOUBT));
    else if (!first && (verdict === 'run' || verdict.kind === 'retry')) {
      // It may have been under way from the broker, which is about to let go of it.
      held.set(job.key, { ...recordFor(job), attempts: record?.attempts ?? 0, reached: record?.reached ?? 0 });
    }
  }
  await records.unclaim(transaction, unclaimed);
  await records.write(transaction, conflicts, 'keep');
  await records.write(transaction, [...held.values()]);
  await new KeyQueues(schema, type).advance(transaction, orderKeysOf(jobs));

  return jobs.filter((job) => held.delete(job.key) || conflicts.some(({ body }) => body === job.incoming.body));
}
