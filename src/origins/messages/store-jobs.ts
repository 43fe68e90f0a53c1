import type { MessageType } from '../../definition/message-type.js';
import type { Database } from '../../postgres/database.js';
import { KeyQueues } from '../../store/messages/key-queues.js';
import { type RecordChange, Records } from '../../store/messages/records.js';
import { Admission, deadRecord, recordOf, waitingRecord } from './admission.js';
import type { Job } from './job.js';

/** Moves messages from their broker into Postgres, to run from there in this order. Acknowledge them afterwards. */
export async function storeJobs(db: Database, type: MessageType, jobs: readonly Job[]): Promise<void> {
  await store(db, type.name, jobs, waitingRecord);
}

/** Makes a dead letter of each job, for its `refusal`, unless it has been dealt with. Gives those that became one. */
export function deadLetterJobs(db: Database, typeName: string, jobs: readonly Job[]): Promise<Job[]> {
  return store(db, typeName, jobs, (job) => deadRecord(job, job.refusal ?? ''));
}

/** Keeps messages that this worker does not accept for one that may. No lane takes a record that is not `stored`. */
export async function handOver(db: Database, typeName: string, jobs: readonly Job[]): Promise<void> {
  await store(db, typeName, jobs, (job) => ({ ...recordOf(job), status: 'waiting' }));
}

function store(
  db: Database,
  type: string,
  jobs: readonly Job[],
  recordFor: (job: Job) => RecordChange,
): Promise<Job[]> {
  return db.transaction((transaction) => admissionFor(db.schema, type).store(transaction, jobs, recordFor));
}

export function admissionFor(schema: string, type: string): Admission {
  return new Admission(new Records(schema, type), new KeyQueues(type));
}
