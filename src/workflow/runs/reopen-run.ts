import { failsRun, START, type Workflow } from '../../definition/workflow/workflow.js';
import type { Connection } from '../../postgres/connection.js';
import { HOLD_MS, readStates } from '../run-store.js';
import type { TaskState } from '../tasks/task-state.js';

/**
 * Puts a failed run back in line, without the records of what is to run again. False if the run has not failed.
 * @param reserved the caller is about to run it, so workers leave it alone
 */
export async function reopenRun(
  transaction: Connection,
  schema: string,
  workflow: Workflow,
  id: number,
  reserved: boolean,
): Promise<boolean> {
  const { rowCount } = await transaction.query(
    `update ${schema}.workflow_runs
     set status = 'WAITING', reason = null, ended_at = null, takeovers = 0, holder = holder + 1,
       held_until = now() + $2 * interval '1 ms'
     where id = $1 and status = 'FAILED'`,
    [id, reserved ? HOLD_MS : 0],
  );
  if (rowCount === 0) return false;

  const states = await readStates(transaction, schema, id);
  await transaction.query(`delete from ${schema}.task_records where run_id = $1 and task = any ($2)`, [
    id,
    toRepeat(workflow, states),
  ]);
  return true;
}

/** A failure that a link has dealt with stands, and so does the rollback that went with it. */
function toRepeat(workflow: Workflow, states: readonly TaskState[]): string[] {
  const fatal = new Set(workflow.tasks.filter((task) => failsRun(workflow, task)).map(({ name }) => name));
  const failed = states.filter(({ task, status }) => status === 'FAILED' && fatal.has(task)).map(({ task }) => task);
  const causes = new Set([START, ...failed]);

  const undone = states.filter(({ rolledBackBy }) => rolledBackBy !== undefined && causes.has(rolledBackBy));
  const unsettled = states.filter(({ settled }) => !settled);
  return [...failed, ...[...undone, ...unsettled].map(({ task }) => task)];
}
