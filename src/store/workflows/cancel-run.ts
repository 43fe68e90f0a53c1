import { START } from '../../definition/workflow/workflow.js';
import type { Queryable } from '../../postgres/connection.js';

/**
 * Fails a run and those within it, whether or not a process holds them. Raising `holder` fences that process off, so
 * that no task whose work commits with its record can commit afterwards. False if the run has ended already.
 */
export async function endAsCancelled(
  transaction: Queryable,
  schema: string,
  id: number,
  reason: string,
): Promise<boolean> {
  const ended: string[] = [];

  // One level at a time, so that each statement sees an inner run that was added just before its parent was fenced.
  for (let ids = [String(id)], column = 'id'; ids.length > 0; column = 'parent_id') {
    const { rows } = await transaction.query<{ id: string }>(
      `update ${schema}.workflow_runs
       set status = 'FAILED', reason = $2, ended_at = clock_timestamp(), holder = holder + 1
       where ${column} = any ($1) and ended_at is null returning id`,
      [ids, reason],
    );
    ids = rows.map((row) => row.id);
    ended.push(...ids);
  }

  // A success that is not settled was waiting in the workflow's transaction, which will now never commit.
  await transaction.query(
    `update ${schema}.task_records set state = state || case state ->> 'status'
       when 'STARTED' then jsonb_build_object('status', 'ABORTED', 'endedAt', $2::text)
       when 'NOTSTARTED' then '{"status": "SKIPPED", "skippedBy": "end"}'
       when 'SUCCEEDED' then '{"settled": true, "rolledBackBy": "${START}"}'
       else '{}' end
     where run_id = any ($1) and state -> 'settled' is distinct from 'true'`,
    [ended, new Date().toISOString()],
  );
  return ended.length > 0;
}
