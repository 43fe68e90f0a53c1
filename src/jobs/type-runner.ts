import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import type { RowRun } from '../engine/row-run.js';
import type { Database } from '../postgres/database.js';
import { classify, isPostgresError } from '../postgres/error-class.js';
import { Records } from '../postgres/store/records.js';
import { maskText } from '../source/mask.js';
import { BatchRun } from './batch-run.js';
import type { Job } from './job.js';
import { notBehind, Overtaken } from './key-order.js';
import { PlannedType } from './planned-type.js';
import type { Settlement } from './settlement.js';

/** A call gives back the jobs that it has not reached by then, so that the others can be acknowledged. */
const CALL_BUDGET_MS = 500;
const POSTPONED: Settlement = { kind: 'postponed' };

export interface RunnerEvents {
  /** A transaction has left messages in the outbox. */
  readonly onPublished?: (() => void) | undefined;
  /** The rows of a transaction have run, and are about to be recorded. */
  readonly onRan?: (() => void) | undefined;
  /** The rows that each job of a transaction ran, after its commit. */
  readonly onRows?: ((jobs: readonly RowRun[][]) => void) | undefined;
}

/** Runs the jobs of one type, exactly once each and in the order given. */
export class TypeRunner {
  private readonly planned: PlannedType;
  private readonly records: Records;
  private last: Promise<unknown> = Promise.resolve();
  /** The most jobs to try in one transaction. It follows what the last one got through. */
  private size = Number.POSITIVE_INFINITY;
  /** Jobs of a transaction that timed out or broke. Each runs alone, so that only the one at fault pays for it. */
  private readonly suspect = new WeakSet<Job>();
  /** Why a job broke its transaction when it ran alone. It would hold up its type for good, so it is a dead letter. */
  private readonly refusals = new WeakMap<Job, string>();
  /** Ordered jobs that asked for a retry in a transaction that was undone. Each is the last of its key in the next. */
  private readonly retrying = new WeakSet<Job>();

  constructor(
    private readonly db: Database,
    type: MessageType,
    private readonly events: RunnerEvents = {},
  ) {
    this.planned = new PlannedType(db, type);
    this.records = new Records(db.schema, type.name);
  }

  /** Checks the type against the catalog. Throws `DefinitionError`. */
  async prepare(): Promise<void> {
    await this.planned.refresh();
  }

  /** Gives a settlement for each job. If it throws, the fault is no message's, and the same jobs can be run again. */
  run(jobs: readonly Job[]): Promise<Settlement[]> {
    const running = this.last.then(() => this.runAll(jobs));
    this.last = running.catch(() => {});
    return running;
  }

  private async runAll(jobs: readonly Job[]): Promise<Settlement[]> {
    const deadline = performance.now() + CALL_BUDGET_MS;
    const settlements: (Settlement | undefined)[] = [];

    for (let left = jobs; left.length > 0 && (left.length === jobs.length || performance.now() < deadline); ) {
      let settled: ReadonlyMap<Job, Settlement>;
      try {
        settled = await this.runSome(left);
      } catch (error) {
        // What has committed is reported first. The fault will show again with the rest.
        if (left.length < jobs.length) break;
        throw error;
      }

      for (const [index, job] of jobs.entries()) settlements[index] ??= settled.get(job);
      left = left.filter((job) => !settled.has(job));
    }
    return jobs.map((_, index) => settlements[index] ?? POSTPONED);
  }

  /** Runs the first of the jobs, as many as suit one transaction. */
  private async runSome(jobs: readonly Job[]): Promise<ReadonlyMap<Job, Settlement>> {
    const first = jobs[0] as Job;
    const carefully = this.suspect.has(first);
    const alone = carefully || (await this.planned.current()).commitsEarly === 'always';
    const batch = notBehind(jobs.slice(0, alone ? 1 : this.size), (job) => this.retrying.has(job));

    try {
      const { settlements, ran, published } = await this.planned.withSession(async (session) => {
        const run = new BatchRun(session, this.records, this.db.schema);
        await run.run(batch, {
          carefully,
          refusal: this.refusals.get(first),
          onRan: this.events.onRan,
          review: (rows) => this.planned.review(session, rows.flat()),
        });
        return run;
      });

      this.size = settlements.size < batch.length ? Math.max(settlements.size, 1) : Math.ceil(this.size * 1.25);
      if (published) this.events.onPublished?.();
      this.events.onRows?.(ran);
      this.planned.renewAhead();
      return settlements;
    } catch (error) {
      if (error instanceof Overtaken) for (const job of error.retrying) this.retrying.add(job);
      else if (!mayBeOfMessage(error)) throw error;
      else if (!carefully) for (const job of batch) this.suspect.add(job);
      else if (classify(error) === 'timeout' || this.refusals.delete(first)) throw error;
      else this.refusals.set(first, reasonOf(this.planned.type, first, error));

      return new Map();
    }
  }
}

function mayBeOfMessage(error: unknown): boolean {
  return !(error instanceof DefinitionError) && ['timeout', 'data', 'bug'].includes(classify(error));
}

function reasonOf(type: MessageType, { decoded }: Job, error: unknown): string {
  const text = isPostgresError(error) ? `${error.message} (${error.code})` : String(error);
  const masked = decoded.rows.reduce((sofar, row) => maskText(type.source, row, sofar), text);
  return `Its transaction failed outside any step: ${masked}`;
}
