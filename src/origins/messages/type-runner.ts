import { DefinitionError } from '../../definition/definition-error.js';
import type { MessageType } from '../../definition/message-type.js';
import type { RowRun } from '../../engine/row-run.js';
import { ClockSpacing } from '../../executor/clock-spacing.js';
import type { History } from '../../executor/history.js';
import type { Fault } from '../../pipeline/fault-policy.js';
import { Pipeline } from '../../pipeline/pipeline.js';
import type { Plan } from '../../plan/plan.js';
import type { Database } from '../../postgres/database.js';
import { classify, DatabaseFault, isPostgresError } from '../../postgres/error-class.js';
import { Records } from '../../store/messages/records.js';
import { groupBy } from '../../util/group-by.js';
import { rowsToRun } from './attempt.js';
import type { Job } from './job.js';
import { notBehind } from './key-order.js';
import { MessagePart, Results } from './message-part.js';
import type { Settlement } from './settlement.js';

/** A call gives back the jobs that it has not reached by then, so that the others can be acknowledged. */
const CALL_BUDGET_MS = 500;
const POSTPONED: Settlement = { kind: 'postponed' };

export interface RunnerEvents {
  /** A transaction has left messages in the outbox. */
  readonly onPublished?: (() => void) | undefined;
  /** The rows that each job of a transaction ran, after its commit. */
  readonly onRows?: ((jobs: readonly RowRun[][]) => void) | undefined;
}

/** Runs the jobs of one type, exactly once each and in the order given. */
export class TypeRunner {
  private readonly pipeline: Pipeline;
  private readonly records: Records;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly db: Database,
    type: MessageType,
    private readonly events: RunnerEvents = {},
  ) {
    this.pipeline = new Pipeline(db, type);
    this.records = new Records(db.schema, type.name);
  }

  /** Checks the type against the catalog. Throws `DefinitionError`. */
  async prepare(): Promise<void> {
    await this.pipeline.prepare();
  }

  /** Gives a settlement for each job. If it throws, the fault is no message's, and the same jobs can be run again. */
  run(jobs: readonly Job[]): Promise<Settlement[]> {
    const running = this.last.then(() => this.runAll(jobs));
    this.last = running.catch(() => {});
    return running;
  }

  private async runAll(jobs: readonly Job[]): Promise<Settlement[]> {
    const results = new Results(this.events.onRows ?? (() => {}));
    const shares = sharesOf(jobs, concurrencyOf(await this.pipeline.plan()));
    const outcomes = await Promise.allSettled(shares.map((share) => this.runShare(share, results)));

    if (results.hasPublished) this.events.onPublished?.();
    if (!(await this.records.confirm(this.db, results.unconfirmed))) {
      throw new DatabaseFault('unavailable', 'Postgres has restarted, and lost its last commits.');
    }

    // What has committed is reported first. A fault will show again with the rest.
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (failure && results.settlements.size === 0) throw failure.reason;
    return jobs.map((job) => results.settlements.get(job) ?? POSTPONED);
  }

  private runShare(jobs: readonly Job[], results: Results): Promise<void> {
    const { db, records } = this;
    const deadline = performance.now() + CALL_BUDGET_MS;
    let isSpaced = false;

    return this.pipeline.run<Job>(
      {
        itemsAre: 'jobs',
        open: (session, items) => new MessagePart(session, records, db.schema, items, results),
        choose(items, plan, history) {
          const inOrder = results.retrying.size > 0 ? notBehind(items, (job) => results.retrying.has(job)) : items;
          isSpaced = plan.clock.kind !== 'shared';
          return isSpaced ? spaced(inOrder, plan, history) : inOrder;
        },
        // The few that had to step aside share the next batch's statements.
        goesOn: ({ length }) =>
          length === jobs.length || (performance.now() < deadline && !(isSpaced && 2 * length < jobs.length)),
        faultOf,
      },
      jobs,
    );
  }
}

/** Where Rowgate can see that messages look up what others write, they keep their order, and `concurrency` is only a cap. */
function concurrencyOf({ type, singleReasons, facts, locks }: Plan): number {
  const isUnknown = type.allSteps.some(({ slot, independent }) => !independent && facts[slot]?.writes === 'all');
  const mayMeet = locks.some(({ mode, keyed }) => mode === 'exclusive' || keyed);
  return singleReasons.length > 0 && (isUnknown || !mayMeet) ? (type.concurrency ?? 1) : 1;
}

/** Deals jobs out to transactions that run side by side. Those with one key, and copies of one message, stay together. */
function sharesOf(jobs: readonly Job[], count: number): (readonly Job[])[] {
  if (count === 1) return [jobs];

  const places = new Map<string, number>();
  const placeOf = ({ orderKey, key }: Job): number => {
    if (!places.has(orderKey ?? key)) places.set(orderKey ?? key, places.size % count);
    return places.get(orderKey ?? key) as number;
  };
  return [...groupBy(jobs, placeOf).values()];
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
