import type { Config } from '../../definition/config.js';
import { START, type Workflow } from '../../definition/workflow/workflow.js';
import type { Connection } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import type { Value } from '../../values/value.js';
import { type HeldRun, type RunEnd, RunRecorder } from '../run-store.js';
import { RunningTries } from '../tasks/running-tries.js';
import { TaskBook } from '../tasks/task-book.js';
import type { TaskState } from '../tasks/task-state.js';
import { TaskStatements } from '../tasks/task-statements.js';
import { tagWithin } from '../transactions/sessions.js';
import { SharedTransaction } from '../transactions/shared-transaction.js';
import { RunScope } from './run-scope.js';
import { RunAborted, RunInterrupted } from './stops.js';

/** What a process brings to the runs that it holds. */
export interface Host {
  readonly db: Database;
  readonly config: Config;
  /** Stops the run. With a `RunInterrupted` as its reason the run is left to another process; otherwise it fails. */
  readonly signal: AbortSignal;
  /** Once this has aborted, no further task starts, and the run is left to another process. */
  readonly draining?: AbortSignal | undefined;
}

/** What the parts of one run share in the process that holds it. */
export class RunState {
  readonly scope: RunScope;
  readonly book: TaskBook;
  readonly recorder: RunRecorder;
  readonly statements: TaskStatements;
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
    this.scope = new RunScope(workflow, run);
    this.recorder = new RunRecorder(db.schema, workflow.name, run);
    this.statements = new TaskStatements(workflow.type.timezone);
    this.tries = new RunningTries(db, tag);
    this.shared = new SharedTransaction(db, tagWithin(tag, 'shared'), workflow.type.timezone);
    this.book = new TaskBook(workflow, run.states, this.scope, {
      write: (states) => db.withConnection((connection) => this.recorder.tasks(connection, states)),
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
    const settled = this.pending.map((task) => this.book.draft(task, { settled: true }));
    const states = new Map([...others, ...settled].map((state) => [state.task, state]));

    await this.shared.commit(async (connection) => {
      await this.recorder.tasks(connection, [...states.values()]);
      await also?.(connection);
    });
    this.pending = [];
    for (const state of settled) this.book.know(state);
  }

  /** Notes that the shared transaction has been rolled back. */
  undoPending(rolledBackBy = START): void {
    for (const task of this.pending.splice(0)) this.book.changeVitally(task, { settled: true, rolledBackBy });
  }

  /** Records the end of the run, in one transaction with whatever is pending. */
  async recordEnd(end: RunEnd): Promise<void> {
    const kept = end.status === 'SUCCEEDED' ? this.valuesToKeep() : new Map();
    await this.commitShared(this.book.rest(), (connection) => this.recorder.end(connection, end, kept));
  }

  /** What a task assigned goes with its transaction, if that is rolled back. */
  private valuesToKeep(): Map<string, Value> {
    const persistent = this.workflow.variables.filter((variable) => variable.persistent).map(({ name }) => name);
    const standing = this.scope.assignments.filter(({ task }) => this.book.get(task).rolledBackBy === undefined);

    const assigned = standing.flatMap(({ values }) => Object.entries(values));
    return new Map(assigned.filter(([name]) => persistent.includes(name)));
  }

  private stop(reason: Error): void {
    this.stopping.abort(reason);
    this.tries.stopAll(reason);
  }
}
