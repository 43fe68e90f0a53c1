import type { Connection } from '../../postgres/connection.js';
import type { KeyQueues } from '../../store/messages/key-queues.js';
import type { MessageRecord, RecordChange, Records } from '../../store/messages/records.js';
import { claimJobs } from './claim-jobs.js';
import { type Doubts, IN_DOUBT } from './in-doubt.js';
import type { Job } from './job.js';
import { KeyOrder, orderKeysOf } from './key-order.js';
import type { Settlement } from './settlement.js';
import { conflictRecord, waitingRecord } from './stored.js';
import { CONFLICT, DUPLICATE, triage } from './triage.js';

const IN_LINE: Settlement = { kind: 'stored' };

export interface Admitted {
  readonly job: Job;
  readonly record: MessageRecord | undefined;
  /** Why it is a dead letter without running. */
  readonly refusal: string | undefined;
}

/** The start of a batch's transaction: claims its jobs, and sorts them into those that run and those that do not. */
export class Admission {
  readonly admitted: Admitted[] = [];
  /** Of jobs that do not run. One that is in no list here is left for the next transaction. */
  readonly settlements = new Map<Job, Settlement>();
  /** Copies of another job in the batch, which share its fate. */
  readonly copies = new Map<Job, Job>();
  readonly conflicts: RecordChange[] = [];
  /** The records of jobs that wait behind another with their key. */
  readonly behind: RecordChange[] = [];
  /** The keys of claims to take back. */
  readonly unclaimed: string[] = [];
  /** The order keys whose line this transaction may join or leave. */
  readonly changedKeyQueues: string[] = [];

  constructor(
    private readonly records: Records,
    private readonly keyQueues: KeyQueues,
  ) {}

  /** False if the type is disabled. */
  async claim(connection: Connection, jobs: readonly Job[]): Promise<boolean> {
    const { enabled, known, doubts } = await claimJobs(connection, this.records, jobs);
    if (!enabled) return false;

    const orderKeys = orderKeysOf(jobs);
    const keyQueues = orderKeys.size > 0 ? await this.keyQueues.ends(connection, orderKeys) : new Map();
    this.changedKeyQueues.push(...keyQueues.keys());

    this.sort(jobs, known, new KeyOrder(keyQueues), doubts);
    return true;
  }

  private sort(jobs: readonly Job[], known: ReadonlyMap<string, MessageRecord>, order: KeyOrder, doubts: Doubts): void {
    const firsts = new Map<string, Job>();

    for (const job of jobs) {
      const record = known.get(job.key);
      const verdict = record ? triage(job, record) : 'run';
      const first = firsts.get(job.key);

      if (verdict !== 'run') {
        order.skip(job);
        this.turnAway(job, verdict);
      } else if (!record && doubts.lost.has(job)) {
        this.unclaimed.push(job.key);
        this.settlements.set(job, DUPLICATE);
      } else if (!first) {
        firsts.set(job.key, job);
        if (doubts.inDoubt.has(job)) this.admitted.push({ job, record, refusal: IN_DOUBT });
        else this.admitInOrder(job, record, order);
      } else if (first.bodyHash === job.bodyHash) this.copies.set(job, first);
      // With another body, it waits for the next transaction to see what became of the first.
    }
  }

  private turnAway(job: Job, verdict: Settlement | 'conflict'): void {
    if (verdict === 'conflict') this.conflicts.push(conflictRecord(job));
    this.settlements.set(job, verdict === 'conflict' ? { kind: 'dead', reason: CONFLICT } : verdict);
  }

  private admitInOrder(job: Job, record: MessageRecord | undefined, order: KeyOrder): void {
    const place = order.place(job);
    if (place === 'run') {
      this.admitted.push({ job, record, refusal: undefined });
      return;
    }

    // One that is due though it does not head its line would be taken over and over.
    if (place === 'join' || record?.dueInMs !== null) this.behind.push(waitingRecord(job, record));
    this.settlements.set(job, IN_LINE);
  }
}
