import { Cron } from 'croner';
import type { Connection } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { keyFor } from '../messages/record-key.js';
import { addRun } from './runs.js';

export interface Schedule {
  /** Unique among all schedules. */
  readonly name: string;
  /** The schedule starts afresh when this changes. */
  readonly pattern: string;
  /** The first moment after this one at which it is due. */
  next(after: Date): Date;
}

export function cronSchedule(name: string, pattern: string, timezone: string): Schedule {
  const cron = new Cron(pattern, { timezone });
  return { name, pattern: `${pattern} ${timezone}`, next: (after) => cron.nextRun(after) ?? new Date('9999-01-01Z') };
}

/**
 * Fires the schedule if it is due, once however many workers ask. Times that were missed fire once, together. Gives
 * how long it will be until it is due again, by the database's clock.
 *
 * @param fire runs in the transaction that moves the schedule on
 */
export function fireIfDue(
  db: Database,
  schedule: Schedule,
  fire: (transaction: Connection) => Promise<unknown>,
): Promise<number> {
  const { name, pattern } = schedule;

  return db.transaction(async (transaction) => {
    const { rows } = await transaction.query<{ pattern: string; due: number; now: number }>(
      `insert into ${db.schema}.schedules as known values ($1, '', now())
       on conflict (name) do update set due_at = known.due_at
       returning pattern, (extract(epoch from due_at) * 1000)::float8 as due,
         (extract(epoch from clock_timestamp()) * 1000)::float8 as now`,
      [name],
    );
    const known = rows[0] as (typeof rows)[number];

    if (known.pattern === pattern) {
      if (known.due > known.now) return known.due - known.now;
      await fire(transaction);
    }

    const due = schedule.next(new Date(known.now));
    await transaction.query(`update ${db.schema}.schedules set pattern = $2, due_at = $3 where name = $1`, [
      name,
      pattern,
      due.toISOString(),
    ]);
    return due.getTime() - known.now;
  });
}

/** False, and no run, if the workflow is disabled or its last scheduled run has not ended. */
export async function addScheduledRun(transaction: Connection, workflow: string): Promise<boolean> {
  const { rowCount } = await transaction.query(
    `select from ${transaction.schema}.workflow_runs where workflow = $1 and started_by = 'schedule' and ended_at is null
     union all
     select from ${transaction.schema}.message_types where type = $1 and not enabled`,
    [workflow],
  );
  if (rowCount > 0) return false;

  await addRun(transaction, { workflow, startedBy: 'schedule' });
  return true;
}

/**
 * Deletes a scheduled run of a type, and its load, if the load had no rows. False if they stay: the first success after a
 * failure does, to show that the failure is over.
 */
export async function forgetEmptyRun(db: Database, runId: number, loadId: string): Promise<boolean> {
  const runs = `${db.schema}.workflow_runs`;
  const { rowCount } = await db.query(
    `with empty as (
       delete from ${db.schema}.load_records load using ${runs} run
       where run.id = $1 and run.started_by = 'schedule' and run.status = 'SUCCEEDED'
         and load.type = run.workflow and load.key = $2 and load.reached = 0
         and (select status from ${runs} where workflow = run.workflow and id < $1 order by id desc limit 1)
           is distinct from 'FAILED'
       returning run.id)
     delete from ${runs} where id in (select id from empty)`,
    [runId, keyFor(loadId, 'load')],
  );
  return rowCount > 0;
}
