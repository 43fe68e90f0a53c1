import type { Config } from '../definition/config.js';
import { START, type Task, type Workflow } from '../definition/workflow/workflow.js';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { sharedRatesIn } from '../store/call-rates.js';
import type { HeldRun, RunEnd } from '../store/workflows/runs.js';
import { endRun } from '../store/workflows/runs.js';
import type { TaskOutput, TaskState } from '../store/workflows/task-records.js';
import { recordStates } from '../store/workflows/task-records.js';
import type { Value } from '../values/value.js';
import { RunAborted, RunInterrupted } from './abort.js';
import { RunScope } from './run-scope.js';
import { settingsOf, tagWithin } from './sessions.js';
import { SharedTransaction } from './shared-transaction.js';
import { RunningTries } from './tasks/running-tries.js';
import { TaskStates } from './tasks/task-states.js';

/** One try of a task, for metrics and spans. */
export interface TryReport {
  readonly workflow: string;
  readonly runId: number;
  readonly task: Task;
  readonly failed: boolean;
  readonly ms: number;
  readonly output: TaskOutput;
}

/** What a process brings to the runs that it holds. */
export interface Host {
  readonly db: Database;
  readonly config: Config;
  /** Stops the run. With a `RunInterrupted` as its reason the run is left to another process; otherwise it fails. */
  readonly signal: AbortSignal;
  /** Once this has aborted, no further task starts, and the run is left to another process. */
  readonly draining?: AbortSignal | undefined;
  readonly onTried?: ((report: TryReport) => void) | undefined;
}

/** What the parts of one run share in the process that holds it. */
export class RunState {
  readonly scope: RunScope;
  readonly states: TaskStates;
  readonly tries: RunningTries;
  readonly shared: SharedTransaction;
  /** The tasks that have succeeded in the shared transaction since it began. */
  pending: string[] = [];
  /** Why the run will have failed. */
  failure: string | undefined;
  private readonly stopping = new AbortController();
  private interruption: unknown;

  constructor(
    readonly host: Host,
    readonly workflow: Workflow,
    readonly run: HeldRun,
    tag: string,
  ) {
    const { db } = host;
    this.scope = new RunScope(workflow, run, sharedRatesIn(host.db));
    this.tries = new RunningTries(db, tag);
    this.shared = new SharedTransaction(db, settingsOf(db, tagWithin(tag, 'shared'), workflow.type.timezone));
    this.states = new TaskStates(workflow, run.states, this.scope, {
      write: (states) => db.withConnection((connection) => recordStates(connection, run, states)),
      onError: (error) => this.interrupt(error),
    });
  }

  /** Aborts once no further task is to start. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** Fails the run, and stops its tasks. */
  abort(reason: string): void {
    this.failure ??= reason;
    this.stop(new RunAborted(reason));
  }

  /** Lets the tasks under way finish, and then leaves the run to another process. */
  drain(): void {
    if (this.signal.aborted) return;

    this.interruption = new RunInterrupted('The worker is stopping.');
    this.stopping.abort(this.interruption);
  }

  /** Stops the tasks, and leaves the run to another process. */
  interrupt(cause: unknown): void {
    this.interruption ??= cause;
    this.stop(new RunInterrupted('The run was interrupted.'));
  }

  throwIfInterrupted(): void {
    if (this.interruption !== undefined) throw this.interruption;
  }

  /** Commits the shared transaction together with the records of its tasks, and with any others given. */
  async commitShared(others: readonly TaskState[], also?: (connection: Connection) => Promise<void>): Promise<void> {
    const settled = this.pending.map((task) => this.states.draft(task, { settled: true }));
    const states = new Map([...others, ...settled].map((state) => [state.task, state]));

    await this.shared.commit(async (connection) => {
      await recordStates(connection, this.run, [...states.values()]);
      await also?.(connection);
    });
    this.pending = [];
    for (const state of settled) this.states.setRecorded(state);
  }

  /** Notes that the shared transaction has been rolled back. */
  undoPending(rolledBackBy = START): void {
    for (const task of this.pending.splice(0)) this.states.changeDurably(task, { settled: true, rolledBackBy });
  }

  /** Records the end of the run, in one transaction with whatever is pending. */
  async recordEnd(end: RunEnd): Promise<void> {
    const kept = end.status === 'SUCCEEDED' ? this.valuesToKeep() : new Map();
    await this.commitShared(this.states.rest(), (connection) => endRun(connection, this.run.id, end, kept));
  }

  /** The new values of the persistent variables, but for those assigned by a task that was rolled back. */
  private valuesToKeep(): Map<string, Value> {
    const persistent = this.workflow.variables.filter((variable) => variable.persistent).map(({ name }) => name);
    const standing = this.scope.assignments.filter(({ task }) => this.states.get(task).rolledBackBy === undefined);

    const assigned = standing.flatMap(({ values }) => Object.entries(values));
    return new Map(assigned.filter(([name]) => persistent.includes(name)));
  }

  private stop(reason: Error): void {
    this.stopping.abort(reason);
    this.tries.stopAll(reason);
  }
}
