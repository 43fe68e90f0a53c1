import type { Task } from '../../definition/workflow/workflow.js';
import type { Connection } from '../../postgres/connection.js';
import { isPostgresError } from '../../postgres/error-class.js';
import type { ValueObject } from '../../values/value.js';
import type { Host, RunState } from '../runs/run-state.js';
import { nestedTransactions, ownTransactions, type TaskSession } from '../transactions/task-database.js';
import { successOf, type TaskState, type TaskYield } from './task-state.js';
import { type Try, tryWork } from './try-work.js';

/** A deadlock is no fault of the task, so it spends no attempt until it has come this often in a row. */
const MOST_DEADLOCKS = 5;

export interface InnerRun {
  readonly workflow: string;
  readonly from: string | undefined;
  readonly variables: ValueObject;
  readonly parent: { readonly id: number; readonly task: string };
  readonly tag: string;
}

/** A job that reports its failure, and so would otherwise keep what it has done in the shared transaction. */
class FailedJob extends Error {
  constructor(readonly yielded: TaskYield) {
    super(yielded.errorMessage);
  }
}

/** Gives each try of a task its transaction. */
export class TaskTries {
  constructor(
    private readonly state: RunState,
    private readonly runInner: (host: Host, inner: InnerRun) => Promise<void>,
  ) {}

  /** Gives the task's state if that was recorded together with its work, and otherwise what the work gave. */
  once(task: Task): Promise<TaskState | TaskYield> {
    const { tries, workflow } = this.state;

    return tries.run(task, async (tag, signal) => {
      const session = { tag, signal, timezone: workflow.type.timezone };

      for (let deadlocks = 0; ; deadlocks++) {
        try {
          return await (task.transaction ? this.joined(task, session) : this.apart(task, session));
        } catch (error) {
          const isDeadlock = isPostgresError(error) && error.code === '40P01';
          if (!isDeadlock || deadlocks === MOST_DEADLOCKS) throw error;
        }
      }
    });
  }

  private async apart(task: Task, session: TaskSession): Promise<TaskState | TaskYield> {
    const { host, book, recorder } = this.state;
    let recorded: TaskState | undefined;

    const yielded = await tryWork({
      ...this.tryOf(task, session),
      db: ownTransactions(host.db, session),
      record(connection, result) {
        recorded = book.draft(task.name, successOf(result));
        return recorder.tasks(connection, [recorded]);
      },
    });
    return recorded ?? yielded;
  }

  private async joined(task: Task, session: TaskSession): Promise<TaskYield> {
    const { host, book, shared } = this.state;
    const context = this.tryOf(task, session);
    if (task.work.kind === 'script' || task.work.kind === 'assign') return tryWork({ ...context, db: host.db });

    const work = async (connection: Connection) => {
      const restoreSettings = 'step' in task.work ? undefined : await noteSettings(connection);
      const yielded = await tryWork({ ...context, db: nestedTransactions(host.db, connection, session) });
      if (yielded.errorMessage !== undefined) throw new FailedJob(yielded);
      await restoreSettings?.();

      // Where the transaction is done again, later tasks must read the keys that were generated this time.
      if (book.get(task.name).status === 'SUCCEEDED') book.change(task.name, { result: yielded.result });
      return yielded;
    };

    return shared.add(work).catch((error: unknown) => {
      if (error instanceof FailedJob) return { ...error.yielded, successRows: 0 };
      throw error;
    });
  }

  private tryOf(task: Task, { tag, signal }: TaskSession): Omit<Try, 'db'> {
    const { host, statements, run, scope } = this.state;
    const parent = { id: run.id, task: task.name };

    return {
      config: host.config,
      statements,
      task,
      runId: run.id,
      row: scope.row(),
      signal,
      runWorkflow: (workflow, from, variables) =>
        this.runInner({ ...host, signal }, { workflow, from, variables, parent, tag }),
    };
  }
}

/** A job sets timeouts and the planner's switches for its transactions, and they would outlast its savepoints. */
async function noteSettings(connection: Connection): Promise<() => Promise<unknown>> {
  const { rows } = await connection.query<{ settings: string }>(
    `select json_object_agg(name, current_setting(name))::text as settings from pg_settings where context = 'user'`,
  );
  const restore = 'select set_config(key, value, true) from json_each_text($1) where current_setting(key) <> value';
  return () => connection.query(restore, [rows[0]?.settings]);
}
