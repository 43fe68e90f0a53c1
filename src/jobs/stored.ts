import type { MessageType } from '../definition/message-type.js';
import type { Database } from '../postgres/database.js';
import { type RecordChange, Records } from '../postgres/store/records.js';
import { cleanText } from '../values/clean-text.js';
import { LEASE_MS } from './attempt.js';
import { type Envelope, envelopeText, messageFrom } from './envelope.js';
import { type Incoming, type Job, prepareJob, refusedJob } from './job.js';
import { suffixed } from './record-key.js';
import { CONFLICT, triage } from './triage.js';

/** Bodies are taken until they pass this many bytes. */
const TAKE_BYTES = 16 * 1024 * 1024;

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

/** The dead letter for a message whose id belongs to another body. */
export function conflictRecord(job: Job): RecordChange {
  return deadRecord({ ...job, key: suffixed(job.key, job.bodyHash) }, CONFLICT);
}

/** Moves messages from their broker into Postgres, to run from there in this order. Acknowledge them afterwards. */
export async function storeJobs(db: Database, type: MessageType, jobs: readonly Job[]): Promise<void> {
  const waiting = (job: Job): RecordChange => ({ ...recordOf(job), status: 'waiting', stored: true, dueInMs: 0 });
  await hold(db, type.name, jobs, waiting);
}

/** Makes a dead letter of a message that no type takes. */
export async function buryMessage(db: Database, typeName: string, incoming: Incoming, reason: string): Promise<void> {
  await hold(db, typeName, [refusedJob(incoming, reason)], (job) => deadRecord(job, reason));
}

/** Gives each message a record that holds its body, unless it has been dealt with. */
async function hold(
  db: Database,
  type: string,
  jobs: readonly Job[],
  recordFor: (job: Job) => RecordChange,
): Promise<void> {
  const records = new Records(db.schema, type);

  await db.transaction(async (transaction) => {
    await records.write(transaction, jobs.map(recordFor), 'keep');
    const found = await records.lock(transaction, [...new Set(jobs.map(({ key }) => key))]);
    const byKey = new Map(found.map((record) => [record.key, record]));

    const conflicts: RecordChange[] = [];
    const resumed = new Map<string, RecordChange>();
    for (const job of jobs) {
      const record = byKey.get(job.key);
      const verdict = record && triage(job, record);
      if (verdict === 'conflict') conflicts.push(conflictRecord(job));

      // It was under way from the broker, which is about to let go of it.
      const open = verdict === 'run' || (typeof verdict === 'object' && verdict.kind === 'retry');
      if (record && open)
        resumed.set(job.key, { ...recordFor(job), attempts: record.attempts, reached: record.reached });
    }
    await records.write(transaction, conflicts, 'keep');
    await records.write(transaction, [...resumed.values()]);
  });
}

/** Takes the stored messages that are due, oldest first. If this worker does not run them soon, another will. */
export async function takeStored(db: Database, type: MessageType, limit: number): Promise<Job[]> {
  const { rows } = await db.query<{ key: string; version: number; body: Buffer | null; envelope: Envelope | null }>(
    `with due as (
       select key, due_at, octet_length(body) as bytes from ${db.schema}.message_records
       where type = $1 and stored and due_at <= now() order by due_at limit $2 for update skip locked
     ), placed as (
       select key, row_number() over arrival as place, sum(bytes) over arrival - bytes as bytes_before
       from due window arrival as (order by due_at, key)
     ), taken as (
       update ${db.schema}.message_records r
       set version = version + 1, due_at = now() + interval '${LEASE_MS} ms' + place * interval '1 microsecond'
       from placed where r.type = $1 and r.key = placed.key and coalesce(bytes_before, 0) < ${TAKE_BYTES}
       returning r.key, version, body, envelope, place
     )
     select key, version, body, envelope from taken order by place`,
    [type.name, limit],
  );

  return rows.map(({ key, version, body, envelope }) => ({
    ...prepareJob(type, messageFrom(envelope, body ?? Buffer.alloc(0))),
    key,
    storedVersion: version,
  }));
}
