import type { Connection } from '../../postgres/connection.js';
import { limitIdleTime } from '../../postgres/idle-limit.js';
import { envelopeText } from '../../store/messages/envelope.js';
import type { KeyQueues } from '../../store/messages/key-queues.js';
import { suffixed } from '../../store/messages/record-key.js';
import type { MessageRecord, RecordChange, Records } from '../../store/messages/records.js';
import { cleanText } from '../../values/clean-text.js';
import { type Assume, claimJobs } from './claim-jobs.js';
import { type Doubts, IN_DOUBT } from './in-doubt.js';
import type { Job } from './job.js';
import type { QueuePlace } from './key-order.js';
import { KeyOrder, orderKeysOf } from './key-order.js';
import type { Settlement } from './settlement.js';
import { DUPLICATE } from './settlement.js';

const QUEUED: Settlement = { kind: 'stored' };
const CONFLICT = {
  kind: 'dead',
  reason: 'This id has come before with another body. Give each message its own id.',
} as const;

/** Less than a broker's delay can be early by. */
const NEARLY_DUE_MS = 50;

export interface Admitted {
  readonly job: Job;
  readonly record: MessageRecord | undefined;
  /** Why it is a dead letter without running. */
  readonly refusal: string | undefined;
}

/** The start of any transaction on messages: claims its jobs, and sorts out those that their records settle already. */
export class Admission {
  readonly admitted: Admitted[] = [];
  /** Of jobs that do not run. One that is in no list here is left for the next transaction. */
  readonly settlements = new Map<Job, Settlement>();
  /** Copies of another job in the batch, which share its fate. */
  readonly copies = new Map<Job, Job>();
  readonly conflicts: RecordChange[] = [];
  /** The records of jobs that wait behind another with their key. */
  readonly behind: RecordChange[] = [];
  /** The key of each job that is dropped because its message has come before. */
  readonly duplicates: string[] = [];
  /** The keys of claims to take back. */
  readonly unclaimed: string[] = [];
  /** The order keys whose queue this transaction may join or leave. */
  readonly changedKeyQueues: string[] = [];

  constructor(
    private readonly records: Records,
    private readonly keyQueues: KeyQueues,
  ) {}

  /** False if the type is disabled. */
  async claim(connection: Connection, jobs: readonly Job[], assume: Assume | undefined): Promise<boolean> {
    const { enabled, known, doubts } = await claimJobs(connection, this.records, jobs, assume);
    if (!enabled) return false;

    const orderKeys = orderKeysOf(jobs);
    const keyQueues = orderKeys.size > 0 ? await this.keyQueues.ends(connection, orderKeys) : new Map();
    this.changedKeyQueues.push(...keyQueues.keys());

    this.sort(jobs, known, doubts, new KeyOrder(keyQueues));
    return true;
  }

  /**
   * For jobs that are not to run now: gives each the record that `recordFor` makes, which holds its body, unless it has
   * been dealt with. Resolves to those that got a record.
   */
  async store(transaction: Connection, jobs: readonly Job[], recordFor: (job: Job) => RecordChange): Promise<Job[]> {
    const { records, settlements } = this;

    await limitIdleTime(transaction);
    const { known, doubts } = await claimJobs(transaction, records, jobs);
    this.sort(jobs, known, doubts);

    const changes = new Map<Job, RecordChange>();
    for (const { job, record, refusal } of this.admitted) {
      const { attempts = 0, reached = 0 } = record ?? {};
      changes.set(job, refusal ? deadRecord(job, refusal) : { ...recordFor(job), attempts, reached });
    }
    await records.unclaim(transaction, this.unclaimed);
    await records.write(transaction, this.conflicts, 'keep');
    await records.write(transaction, [...changes.values()]);
    await records.noteDuplicates(transaction, [...this.duplicates, ...[...this.copies.keys()].map(({ key }) => key)]);
    await this.keyQueues.advance(transaction, orderKeysOf(jobs));

    return jobs.filter((job) => changes.has(job) || settlements.get(job) === CONFLICT);
  }

  /** With no `order` the jobs are being stored, so one whose retry is not yet due is admitted too. */
  private sort(
    jobs: readonly Job[],
    known: ReadonlyMap<string, MessageRecord>,
    doubts: Doubts,
    order?: KeyOrder,
  ): void {
    const firsts = new Map<string, Job>();

    for (const job of jobs) {
      const record = known.get(job.key);
      const settlement = record ? triage(job, record) : 'run';
      const first = firsts.get(job.key);

      if (settlement !== 'run' && (order || settlement.kind !== 'retry')) {
        order?.skip(job);
        if (settlement === DUPLICATE && isCopy(job)) this.duplicates.push(job.key);
        this.settle(job, settlement);
      } else if (!record && doubts.lost.has(job)) {
        this.unclaimed.push(job.key);
        this.settle(job, DUPLICATE);
      } else if (!first) {
        firsts.set(job.key, job);
        if (doubts.inDoubt.has(job)) this.admitted.push({ job, record, refusal: IN_DOUBT });
        else this.admitInOrder(job, record, order?.place(job) ?? 'run');
      } else if (first.bodyHash === job.bodyHash) this.copies.set(job, first);
      // In a batch, a second body for one id waits for the next transaction, which sees what became of the first.
      else if (!order && job.idFrom !== 'formula') this.settle(job, CONFLICT);
    }
  }

  private settle(job: Job, settlement: Settlement): void {
    if (settlement === CONFLICT) this.conflicts.push(conflictRecord(job));
    this.settlements.set(job, settlement);
  }

  private admitInOrder(job: Job, record: MessageRecord | undefined, place: QueuePlace): void {
    if (place === 'run') {
      this.admitted.push({ job, record, refusal: undefined });
      return;
    }

    // One that is due but not first in its key queue loses its due time, or workers would take it over and over.
    if (place === 'join' || record?.dueInMs !== null) this.behind.push(waitingRecord(job, record));
    this.settlements.set(job, QUEUED);
  }
}

/** What a record that exists says of a message that has come again. */
function triage(job: Job, record: MessageRecord): Settlement | 'run' {
  const open = record.status === 'retrying' || record.status === 'waiting';
  if (job.storedVersion !== undefined) return open && record.version === job.storedVersion ? 'run' : DUPLICATE;

  const otherBody = record.bodyHash !== null && record.bodyHash !== job.bodyHash;
  if (otherBody && (open || job.idFrom !== 'formula' || record.isBrokersId)) return CONFLICT;

  const { redelivered } = job.incoming;
  if (record.status === 'dead' && redelivered && !otherBody) return { kind: 'dead', reason: record.reason ?? '' };
  if (!open || record.stored) return DUPLICATE;

  // A second copy must not use up the attempts ahead of their time.
  const dueInMs = record.dueInMs ?? 0;
  return dueInMs > NEARLY_DUE_MS ? { kind: 'retry', delayMs: Math.ceil(dueInMs) } : 'run';
}

/** A message that was taken from Postgres is no copy, nor is a job that its producer retries. */
function isCopy({ storedVersion, incoming }: Job): boolean {
  return storedVersion === undefined && !incoming.retried;
}

export function recordOf({ key, bodyHash, incoming, tracked }: Job): Omit<RecordChange, 'status'> {
  return {
    key,
    tracked,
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

/** The record of a message that is to run from Postgres. With an order key it is due once it heads its key queue. */
export function waitingRecord(job: Job, earlier?: MessageRecord): RecordChange {
  const { orderKey } = job;
  const { attempts = 0, reached = 0 } = earlier ?? {};
  const dueInMs = orderKey === undefined ? 0 : undefined;
  return { ...recordOf(job), status: 'waiting', stored: true, attempts, reached, orderKey, dueInMs };
}

/** The dead letter for a message whose id belongs to another body. */
function conflictRecord(job: Job): RecordChange {
  return deadRecord({ ...job, key: suffixed(job.key, job.bodyHash) }, CONFLICT.reason);
}
