import type { Workflow } from '../../definition/workflow/workflow.js';
import type { Connection } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { addRun } from '../run-store.js';

const PURGE_SIZE = 500;

/** False, and no run, if the workflow is disabled or its last scheduled run has not ended. */
export async function addScheduledRun(transaction: Connection, schema: string, workflow: string): Promise<boolean> {
  const { rowCount } = await transaction.query(
    `select from ${schema}.workflow_runs where workflow = $1 and started_by = 'schedule' and ended_at is null
     union all
     select from ${schema}.message_types where type = $1 and not enabled`,
    [workflow],
  );
  if (rowCount > 0) return false;

  await addRun(transaction, schema, { workflow, startedBy: 'schedule' });
  return true;
}

/** Deletes some runs that are past the retention, and says whether there may be more. A failure stays until a success follows it. */
export async function purgeRuns(db: Database, { name, type }: Workflow): Promise<boolean> {
  if (type.retentionMs === Infinity) return false;

  const runs = `${db.schema}.workflow_runs`;
  const { rowCount } = await db.query(
    `delete from ${runs} where id in (
       select id from ${runs}
       where workflow = $1 and parent_id is null and ended_at < now() - $2 * interval '1 ms'
         and id <= (select max(id) from ${runs} where workflow = $1 and status = 'SUCCEEDED')
       order by id limit ${PURGE_SIZE} for update skip locked)`,
    [name, type.retentionMs],
  );
  return rowCount === PURGE_SIZE;
}
