import type { Config } from '../../definition/config.js';
import type { Script } from '../../definition/extensions.js';
import type { Task, TaskWork } from '../../definition/workflow/workflow.js';
import { evaluateNamed, toObject } from '../../engine/assignments.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Connection } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { addToOutbox, outgoingOf } from '../../store/outbox.js';
import { toStored } from '../../values/json/stored.js';
import type { ValueObject } from '../../values/value.js';
import { unlessAborted } from '../runs/stops.js';
import { performStep, yieldOf } from './perform-step.js';
import { inThread } from './script-thread.js';
import type { TaskYield } from './task-state.js';
import type { TaskStatements } from './task-statements.js';
import { tryJob } from './try-job.js';

/** One try of one task. */
export interface Try {
  readonly config: Config;
  readonly statements: TaskStatements;
  readonly task: Task;
  readonly runId: number;
  readonly row: RowRun;
  readonly db: Database;
  readonly signal: AbortSignal;
  /** Records the task's success in the transaction of its work. */
  record?(connection: Connection, yielded: TaskYield): Promise<unknown>;
  runWorkflow(name: string, from: string | undefined, variables: ValueObject): Promise<void>;
}

/** Does the work of a task. It has failed if this throws, or gives an `errorMessage`. */
export async function tryWork(context: Try): Promise<TaskYield> {
  const { row, task } = context;
  const { work } = task;

  switch (work.kind) {
    case 'sql':
    case 'publish':
      return inTransaction(context, work);
    case 'script':
      return yieldOf(await performStep(row, { ...work.step, script: stoppable(context, work) }));
    case 'assign':
      return { assigned: toStored(toObject(evaluateNamed(row, work.values))) };
    case 'workflow':
      await context.runWorkflow(work.name, work.from, toObject(evaluateNamed(row, work.set)));
      return {};
    default:
      return tryJob(context, work);
  }
}

/** Two round trips: one for the work, and one for its record and the commit. */
function inTransaction(context: Try, { step }: Extract<TaskWork, { kind: 'sql' | 'publish' }>): Promise<TaskYield> {
  const { db, row, statements, signal } = context;

  return db.withConnection(async (connection) => {
    const [, performed] = await Promise.all([
      connection.begin(),
      performStep(row, step, (operation) => statements.run(connection, operation)),
    ]);
    if (performed.publication) await addToOutbox(connection, db.schema, [outgoingOf(performed.publication)]);

    signal.throwIfAborted();
    const yielded = yieldOf(performed);
    await Promise.all([context.record?.(connection, yielded), connection.commit()]);
    return yielded;
  });
}

function stoppable({ config, signal }: Try, work: Extract<TaskWork, { kind: 'script' }>): Script {
  const { script, scriptName } = work.step;
  if (work.inThread) return inThread(config.dir, scriptName, signal);

  return (params, context) => unlessAborted(signal, () => script(params, context));
}
