import { checkWork } from '../../checks/flow-checks.js';
import { Summary } from '../../checks/summary.js';
import type { MessageType } from '../../definition/message-type.js';
import { hasRecycleKey } from '../../engine/row-keys.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Progress, Work } from '../../executor/execution.js';
import type { Session } from '../../executor/session.js';
import type { Ending, Part } from '../../pipeline/origin.js';

import { DatabaseFault } from '../../postgres/error-class.js';
import { saveCheckRun } from '../../store/check-runs.js';
import { disableByFlow } from '../../store/message-types.js';
import { KeyQueues } from '../../store/messages/key-queues.js';
import type { RecordChange, Records } from '../../store/messages/records.js';
import { RowRecords } from '../../store/row-records.js';
import type { RanJob } from '../rejected/drop.js';
import { dropReplaced } from '../rejected/drop.js';
import { checkAgainstLoaded } from '../rejected/rejected-input.js';
import { Admission } from './admission.js';
import { Attempt } from './attempt.js';
import type { Assume } from './claim-jobs.js';
import type { Job } from './job.js';
import { rowsToRun } from './job.js';
import { notBehind, orderKeysOf } from './key-order.js';
import type { Settlement } from './settlement.js';
import { DUPLICATE } from './settlement.js';

const DISABLED: Settlement = { kind: 'disabled' };

/** What the transactions of one call have come to. */
export class Results {
  readonly settlements = new Map<Job, Settlement>();
  /** For each commit that has not waited for the disk, the version that it gave the record of each key. */
  readonly unconfirmed = new Map<string, number>();
  /** Ordered jobs that asked for a retry in a transaction that was undone. Each is the last of its key in the next. */
  readonly retrying = new Set<Job>();
  hasPublished = false;

  /** @param noteRows is given the rows that each job has run, once they have committed */
  constructor(readonly noteRows: (jobs: readonly RowRun[][]) => void) {}
}

/** Claims some messages, gives the rows of those that should run, and records what became of them. */
export class MessagePart implements Part<Job> {
  private readonly type: MessageType;
  private readonly rowRecords: RowRecords;
  private readonly attempts: Attempt[] = [];
  private readonly keyQueues: KeyQueues;
  private readonly admission: Admission;
  private isEnabled = true;
  private hasPublished = false;
  /** How many rows of a job that commits as it goes have been reported. */
  private reported = 0;

  constructor(
    private readonly session: Session,
    private readonly records: Records,

    private readonly jobs: readonly Job[],
    private readonly results: Results,
  ) {
    this.type = session.plan.type;
    this.keyQueues = new KeyQueues(this.type.name);
    this.admission = new Admission(records, this.keyQueues);
    this.rowRecords = new RowRecords(this.type);
  }

  async claim(): Promise<Work> {
    const { session, attempts, admission, type } = this;
    this.isEnabled = await admission.claim(session.connection, this.jobs, this.wayToAssume());

    for (const { job, record, refusal } of admission.admitted) {
      attempts.push(new Attempt(type, job, record, refusal ?? rowsToRun(type, job, record), this.rowRecords));
    }
    const inputs = attempts.some(({ record }) => record?.reached)
      ? await checkAgainstLoaded(
          session.connection,
          type,
          attempts.map(({ job, inputs }) => [job.key, inputs]),
        )
      : attempts.map((attempt) => attempt.inputs);
    return { ...(await checkWork(session, inputs)), commits: attempts.length === 1 ? 'anywhere' : undefined };
  }

  async record({ ran, pause }: Progress): Promise<Ending> {
    if (!this.isEnabled) return 'rollback';
    this.hasPublished = false;

    if (pause) await this.recordProgress(ran[0] as RowRun[], pause === 'midRow');
    else if (await this.recordResults(ran)) await afterBatch(this.session, this.attempts, ran);
    else return 'rollback';

    // The outbox is read as soon as a commit shows, and so may be what follows a commit in mid-flow. A message that did
    // not run is settled from another transaction's work, which only a durable commit of this one makes sure of.
    const isSeenAtOnce = this.hasPublished || pause === 'midRow' || this.attempts.length < this.jobs.length;
    return isSeenAtOnce ? 'commit' : 'commitSoon';
  }

  async reclaim(): Promise<void> {
    const { job, version } = this.attempts[0] as Attempt;
    if (await this.records.relock(this.session.connection, job.key, version)) return;
    throw new DatabaseFault('contention', 'Another worker has taken the message over.');
  }

  ended({ ran, pause }: Progress, ending: Ending): readonly Job[] | undefined {
    const { results, attempts, jobs } = this;
    const { settlements } = this.admission;

    if (!this.isEnabled) for (const job of jobs) settlements.set(job, DISABLED);
    else if (ending === 'rollback') return [];

    results.hasPublished ||= this.hasPublished;
    if (pause) attempts[0]?.notePaused(ran[0] as RowRun[]);
    if (pause === 'midRow') return undefined;

    const fresh = this.reported > 0 || pause ? [(ran[0] as RowRun[]).slice(this.reported)] : ran;
    results.noteRows(fresh);
    if (pause) {
      for (const row of fresh[0] ?? []) row.forgetSteps();
      this.reported = (ran[0] as RowRun[]).length;
      return undefined;
    }

    if (ending === 'commitSoon') {
      for (const { job, finalVersion } of attempts.slice(0, ran.length)) results.unconfirmed.set(job.key, finalVersion);
    }
    for (const [job, settlement] of settlements) results.settlements.set(job, settlement);
    return settlements.size === jobs.length ? jobs : jobs.filter((job) => settlements.has(job));
  }

  private wayToAssume(): Assume | undefined {
    const { session } = this;
    // A call cannot be taken back, so none is made for a message that may turn out to have been handled.
    if (session.plan.makesCalls) return undefined;

    const hasMoreToClaim = (job: Job) => job.id === null || job.orderKey !== undefined;
    if (session.mayTrail && !this.jobs.some(hasMoreToClaim)) return (claim) => session.inFlight.assumeLater(claim);

    return (claim) => {
      session.inFlight.assume(claim());
      // Postgres records the ids while this thread starts the rows.
      session.connection.flush();
    };
  }

  /** Only the first commit within a job writes its body. */
  private async recordProgress(rows: readonly RowRun[], isMidRow: boolean): Promise<void> {
    const attempt = this.attempts[0] as Attempt;
    const isFirst = !attempt.hasPaused;
    const change = attempt.pause(rows, isMidRow);

    this.admission.changedKeyQueues.push(...(isFirst ? orderKeysOf([attempt.job]) : []));
    if (isFirst) await this.write([change]);
    else await Promise.all([this.records.advance(this.session.connection, change), this.write([])]);
  }

  /** False if the transaction must be undone, because a job ran after one with its key that is to be tried again. */
  private async recordResults(ran: readonly RowRun[][]): Promise<boolean> {
    const { admission } = this;
    const { settlements } = admission;
    const changes: RecordChange[] = [];
    let disabling: string | undefined;

    for (const [index, attempt] of this.attempts.entries()) {
      const rows = ran[index];
      if (!rows) {
        if (!attempt.record) admission.unclaimed.push(attempt.job.key);
        if (disabling !== undefined) settlements.set(attempt.job, DISABLED);
        continue;
      }

      const { settlement, change } = attempt.finish(rows);
      settlements.set(attempt.job, settlement);
      if (change) changes.push(change);
      if (settlement.kind === 'disabled') disabling = change?.reason ?? '';
    }
    if (changes.some(({ orderKey }) => orderKey !== undefined) && !this.keptOrder(ran.length)) return false;

    for (const [copy, first] of admission.copies) {
      const settlement = settlements.get(first);
      if (settlement) settlements.set(copy, forCopy(copy, settlement));
      if (settlements.get(copy) === DUPLICATE) admission.duplicates.push(copy.key);
    }

    const { unclaimed, conflicts, behind, duplicates } = admission;
    const others = unclaimed.length + conflicts.length + behind.length + duplicates.length;
    if (changes.length + others > 0 || !this.rowRecords.empty) await this.write(changes, disabling);
    return true;
  }

  private keptOrder(count: number): boolean {
    const ran = this.attempts.slice(0, count).map(({ job }) => job);
    const isRetrying = (job: Job) => this.admission.settlements.get(job)?.kind === 'retry';
    if (notBehind(ran, isRetrying).length === ran.length) return true;

    for (const job of ran.filter(isRetrying)) this.results.retrying.add(job);
    return false;
  }

  private async write(changes: readonly RecordChange[], disabling?: string): Promise<void> {
    const { records, admission } = this;
    const { connection } = this.session;

    [this.hasPublished] = await Promise.all([
      this.rowRecords.write(connection),
      records.succeed(connection, changes.filter(isClosing)),
      records.write(connection, [...changes.filter((change) => !isClosing(change)), ...admission.behind.splice(0)]),
      records.write(connection, admission.conflicts, 'keep'),
      records.noteDuplicates(connection, admission.duplicates.splice(0)),
      records.unclaim(connection, admission.unclaimed.splice(0)),
      disabling !== undefined && disableByFlow(connection, this.type.name, disabling),
      this.keyQueues.advance(connection, admission.changedKeyQueues),
    ]);
  }
}

function isClosing({ status, body }: RecordChange): boolean {
  return status === 'succeeded' && body === undefined;
}

/** The first may have come over a link that has since broken, so that only the copy can still tell the broker. */
function forCopy({ incoming }: Job, first: Settlement): Settlement {
  const isOpen = first.kind === 'disabled' || (first.kind === 'retry' && !first.stored);
  return isOpen || (first.kind === 'dead' && incoming.redelivered) ? first : DUPLICATE;
}

/** Replaces older rejected rows and the summary of checks. Call it once the rows are on record. */
async function afterBatch(session: Session, attempts: readonly Attempt[], ran: readonly RowRun[][]): Promise<void> {
  const { connection, plan } = session;
  const { type } = plan;

  if (hasRecycleKey(type)) {
    const jobs = ran.flatMap((rows, index): RanJob[] => {
      const { job, record } = attempts[index] as Attempt;
      // The rows of a replay may be older than any that they would replace.
      const isReplay = record?.status === 'waiting' && record.reason !== null;
      return isReplay ? [] : [[job.key, rows]];
    });
    await session.checked(dropReplaced(connection, type, jobs));
  }

  const last = type.checks.length > 0 ? ran.at(-1) : ran.findLast((rows) => rows.some(brokeConstraint));
  if (!last) return;

  const summary = new Summary(type.checks);
  for (const { errors } of last) summary.add(errors);
  await session.checked(saveCheckRun(connection, type.name, 'flow', summary.counts));
}

function brokeConstraint({ errors }: RowRun): boolean {
  return errors.length > 0 && errors.some(({ check }) => check);
}
