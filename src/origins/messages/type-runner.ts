import { DefinitionError } from '../../definition/definition-error.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowRun } from '../../engine/row-run.js';
import { ClockSpacing } from '../../executor/clock-spacing.js';
import type { History } from '../../executor/history.js';
import type { Fault } from '../../pipeline/fault-policy.js';
import type { LockWait } from '../../pipeline/lock-watch.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Plan } from '../../plan/plan.js';
import type { Database } from '../../postgres/database.js';
import { classify, DatabaseFault, isPostgresError } from '../../postgres/error-class.js';
import { Records } from '../../store/messages/records.js';
import { renewStored } from '../../store/messages/stored.js';
import { Concurrency } from './concurrency.js';
import type { Job } from './job.js';
import { rowsToRun } from './job.js';
import { notBehind } from './key-order.js';
import { MessagePart, Results } from './message-part.js';
import { type OrderKeys, Scheduler } from './scheduler.js';
import type { Settlement } from './settlement.js';

/** A call gives back the jobs that it has not reached by then, so that the others can be acknowledged. */
const CALL_BUDGET_MS = 500;
const POSTPONED: Settlement = { kind: 'postponed' };

export interface RunnerEvents {
  /** How many connections the type may use just now. By default, all but the two that a worker needs for itself. */
  readonly connections?: (() => number) | undefined;
  /** Another call will follow this one at once, with further jobs. */
  readonly hasMore?: (() => boolean) | undefined;
  /** A transaction has left messages in the outbox. */
  readonly onPublished?: (() => void) | undefined;
  /** The rows that each job of a transaction ran, after its commit. */
  readonly onRows?: ((jobs: readonly RowRun[][]) => void) | undefined;
}

/** Tells which jobs may overtake each other. Keys from two plans cannot be compared. */
export interface JobOrder {
  readonly plan: Plan;
  keysOf(job: Job): OrderKeys;
}

/** Runs the jobs of one type, exactly once each and in the order given. */
export class TypeRunner {
  private readonly pipeline: Pipeline;
  private readonly records: Records;
  private readonly scheduler: Scheduler;
  private readonly concurrency = new Concurrency();
  /** As the last plan did. */
  private spansPartitions = false;
  /** Some job may be waiting for a lock. */
  private hasWaiting = false;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly db: Database,
    type: MessageType,
    private readonly events: RunnerEvents = {},
  ) {
    this.pipeline = new Pipeline(db, type);
    this.scheduler = new Scheduler(this.pipeline);
    this.records = new Records(db.schema, type.name);
  }

  /** Checks the type against the catalog. Throws `DefinitionError`. */
  async prepare(): Promise<void> {
    await this.pipeline.prepare();
    if (!this.pipeline.type.tenancy) this.spansPartitions = (await this.pipeline.plan()).spansPartitions;
  }

  /** Gives a settlement for each job. If it throws, the fault is no message's, and the same jobs can be run again. */
  run(jobs: readonly Job[]): Promise<Settlement[]> {
    const running = this.last.then(() => this.runAll(jobs));
    this.last = running.catch(() => {});
    return running;
  }

  /** A batch pays for each tenant or partition that its jobs reach, however few they are, so the more jobs the better. */
  get wantsLargeBatches(): boolean {
    return this.pipeline.type.tenancy !== undefined || this.spansPartitions;
  }

  get lockWait(): LockWait | undefined {
    return this.pipeline.lockWatch.current;
  }

  /** As a call that begins with this job would see it. */
  async orderFrom(first: Job): Promise<JobOrder> {
    const plan = await this.planFrom(first);
    return { plan, keysOf: (job) => this.scheduler.orderOf(job, plan) };
  }

  /** The first tenant's plan stands for all in deciding what may overtake, and what may run side by side. */
  private planFrom(first: Job | undefined): Promise<Plan> {
    return this.pipeline.plan(this.pipeline.type.tenancy && first && this.scheduler.tenantOf(first));
  }

  private async runAll(jobs: readonly Job[]): Promise<Settlement[]> {
    const { scheduler } = this;
    const { tenancy } = this.pipeline.type;
    const plan = await this.planFrom(jobs[0]);
    const results = new Results(this.events.onRows ?? (() => {}));
    const { settlements } = results;
    this.spansPartitions = plan.spansPartitions;

    const available = Math.max(this.events.connections?.() ?? this.db.connections.size - 2, 1);
    const mayPart = plan.runsInParallel && (!tenancy || plan.sharedLocks !== undefined);
    // Each further connection must prepare the statements of every schema anew, and keep them in Postgres's memory.
    const allowed = plan.type.concurrency ?? (tenancy?.schema ? 1 : available);
    const isQueueing = this.pipeline.lockPolicy.queuesForTables(plan);
    if (isQueueing) this.concurrency.giveUp();
    const most = mayPart && !isQueueing ? Math.min(available, allowed) : 1;
    const startedAt = performance.now();
    const load = performance.eventLoopUtilization();
    const isAskedFor = plan.leavesState && plan.type.concurrency !== undefined;
    const failure = await this.runShares(
      plan,
      tenancy ? scheduler.byTenant(plan, jobs) : jobs,
      Math.min(isAskedFor ? most : this.concurrency.value, most),
      results,
    );
    const ms = performance.now() - startedAt;
    // Each further connection would plan and open all the partitions again.
    const isCostly = plan.spansPartitions && plan.type.concurrency === undefined;
    this.concurrency.note(settlements.size, ms, performance.eventLoopUtilization(load).active, most, isCostly);

    if (results.hasPublished) this.events.onPublished?.();
    if (!(await this.records.confirm(this.db, results.unconfirmed))) {
      throw new DatabaseFault('unavailable', 'Postgres has restarted, and lost its last commits.');
    }

    // What has committed is reported first. A fault will show again with the rest.
    if (failure && settlements.size === 0) throw failure.error;
    if (this.hasWaiting) scheduler.noteDone(settlements.keys());
    if (settlements.size === jobs.length) {
      this.hasWaiting = false;
      return jobs.map((job) => settlements.get(job) as Settlement);
    }

    const left = jobs.filter((job) => !settlements.has(job));
    const waits = scheduler.waitsOf(left);
    const free = new Set(scheduler.free(plan, left, (job) => waits.has(job)));
    const waiting: Settlement = { kind: 'postponed', waitMs: Math.min(...waits.values()) };
    return jobs.map((job) => settlements.get(job) ?? (free.has(job) ? POSTPONED : waiting));
  }

  /** Deals the jobs out to as many runs of the pipeline as may go side by side. Gives the error of one that has failed. */
  private async runShares(
    plan: Plan,
    jobs: readonly Job[],
    width: number,
    results: Results,
  ): Promise<{ error: unknown } | undefined> {
    const { scheduler } = this;
    const deadline = performance.now() + CALL_BUDGET_MS;

    const running = new Set<Promise<void>>();
    const dealt = new Set<Job>();
    let failure: { error: unknown } | undefined;

    for (let left = jobs, isFirst = true; ; isFirst = false) {
      const waits = this.hasWaiting ? scheduler.waitsOf(left) : undefined;
      // The few that had to step aside share the next call's statements.
      const isWorthIt =
        isFirst || (!failure && performance.now() < deadline && 4 * (left.length - dealt.size) > jobs.length);

      const isHeld = (job: Job) => dealt.has(job) || waits?.has(job) === true;

      for (const share of isWorthIt ? scheduler.deal(plan, left, isHeld, width - running.size) : []) {
        if (width > 1) for (const job of share) dealt.add(job);
        const run: Promise<void> = this.runShare(share, width > 1, deadline, results)
          .catch((error: unknown) => {
            failure ??= { error };
          })
          .finally(() => {
            running.delete(run);
            if (width > 1) for (const job of share) dealt.delete(job);
          });
        running.add(run);
      }

      if (running.size === 0) return failure;
      await Promise.race(running);
      left = results.settlements.size === jobs.length ? [] : left.filter((job) => !results.settlements.has(job));
    }
  }

  private async renewLeases(jobs: readonly Job[]): Promise<void> {
    const taken = jobs.flatMap(({ key, storedVersion: version }) => (version === undefined ? [] : { key, version }));
    if (taken.length > 0) await renewStored(this.db, this.pipeline.type.name, taken);
  }

  private runShare(jobs: readonly Job[], hasCompany: boolean, deadline: number, results: Results): Promise<void> {
    const { records, scheduler } = this;
    let isSpaced = false;

    return this.pipeline.run<Job>(
      {
        itemsAre: 'jobs',
        open: (session, items) => new MessagePart(session, records, items, results),
        choose(items, plan, history) {
          const inOrder = results.retrying.size > 0 ? notBehind(items, (job) => results.retrying.has(job)) : items;
          isSpaced = plan.clock.kind !== 'shared';
          return isSpaced ? spaced(inOrder, plan, history) : inOrder;
        },
        tenantOf: (job) => scheduler.tenantOf(job),
        rowsOf: (job) => job.decoded.rows,
        parking: {
          hasCompany,
          hasMore: () => this.events.hasMore?.() ?? false,
          keep: (items) => this.renewLeases(items),
          keysOf: (job, plan) => scheduler.lockKeysOf(job, plan),
          park: (items, cause, left, plan) => {
            const parked = new Set(items);
            this.hasWaiting = true;
            scheduler.noteWaiting(items, cause);
            return scheduler.free(plan, left, (job) => parked.has(job));
          },
        },
        goesOn({ length }) {
          // The last few jobs would make a small transaction here. In the next call they join any backlog.
          const areFew = (isSpaced || hasCompany) && 4 * length < jobs.length;
          return length === jobs.length || (performance.now() < deadline && !areFew);
        },
        faultOf,
      },
      jobs,
    );
  }
}

/** The jobs that may share the transaction's time. Others step aside, as long as no later job can then overtake one. */
function spaced(jobs: readonly Job[], plan: Plan, history: History): readonly Job[] {
  const spacing = new ClockSpacing(plan, history);
  const chosen: Job[] = [];

  for (const job of jobs) {
    const inputs = rowsToRun(plan.type, job, undefined);
    const rows = typeof inputs === 'string' ? [] : inputs;

    // Rows of one job can be parted by a commit only if that job is alone.
    if (rows.length > 1 && plan.type.commit !== 'message') {
      const own = new ClockSpacing(plan, history);
      const isPlain = plan.predictsKeys && plan.clock.kind === 'separate' && rows.every((row) => own.admits([row]));
      if (!isPlain) return chosen.length > 0 ? chosen : [job];
    }

    if (spacing.admits(rows, job.orderKey)) chosen.push(job);
    else if (!plan.predictsKeys) break;
  }
  return chosen;
}

/** A message that breaks Rowgate itself would hold up its type for good, so it is a dead letter. */
function faultOf(error: unknown): Fault | undefined {
  const isBug = classify(error) === 'bug' && !isPostgresError(error) && !(error instanceof DefinitionError);
  return isBug ? { status: 'failed', reason: `Its transaction failed outside any step: ${String(error)}` } : undefined;
}
