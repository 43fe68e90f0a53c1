import { failsRun, START, type Workflow } from '../../definition/workflow/workflow.js';
import type { Connection, Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { fromStored, toStored } from '../../values/json/stored.js';
import type { Value, ValueObject } from '../../values/value.js';
import { LEASE_END } from '../lease.js';
import { readStates, type TaskState } from './task-records.js';

// A run's lease is its `held_until`. `holder` rises with each process that takes it, and fences off the writes of the last.

export type RunStatus = 'WAITING' | 'RUNNING' | 'SUCCEEDED' | 'FAILED';

export interface NewRun {
  readonly workflow: string;
  readonly startedBy: 'command' | 'request' | 'schedule' | 'workflow';
  readonly from?: string | undefined;
  readonly variables?: ValueObject | undefined;
  /** The caller is about to run it, so workers leave it alone. */
  readonly reserved?: boolean | undefined;
  readonly parent?: { readonly id: number; readonly task: string } | undefined;
}

/** A run as the process that has just taken it finds it. */
export interface HeldRun {
  readonly id: number;
  readonly holder: number;
  readonly takeovers: number;
  readonly from: string | null;
  readonly startedAt: Date;
  readonly variables: ValueObject;
  readonly states: readonly TaskState[];
}

export interface RunEnd {
  readonly status: 'SUCCEEDED' | 'FAILED';
  readonly reason: string | undefined;
}

export function storedJson(value: Value): string {
  return JSON.stringify(toStored(value));
}

export async function addRun(on: Queryable, run: NewRun): Promise<number> {
  const { workflow, startedBy, from, variables = {}, reserved, parent } = run;
  const { rows } = await on.query<{ id: string }>(
    `insert into ${on.schema}.workflow_runs
       (workflow, started_by, from_task, variables, parent_id, parent_task, held_until)
     values ($1, $2, $3, $4, $5, $6, ${reserved ? LEASE_END : 'default'}) returning id`,
    [workflow, startedBy, from, storedJson(variables), parent?.id, parent?.task],
  );
  return Number(rows[0]?.id);
}

/**
 * For each workflow, the next run that nobody holds: RUNNING ones come first, and the others wait while it is disabled.
 * A run within another is left to whoever holds that.
 */
export async function freeRuns(db: Database, workflows: readonly string[]): Promise<Map<string, number>> {
  const { rows } = await db.query<{ workflow: string; id: string }>(
    `select wanted as workflow, id from unnest($1::text[]) wanted, lateral (
       select id from ${db.schema}.workflow_runs
       where workflow = wanted and ended_at is null and held_until < now() and parent_id is null
         and (status = 'RUNNING' or not exists (select from ${db.schema}.message_types where type = wanted and not enabled))
       order by status, id limit 1
     ) oldest`,
    [workflows],
  );
  return new Map(rows.map(({ workflow, id }) => [workflow, Number(id)]));
}

/** Gives the run its first values: those given, else the persistent ones, else the defaults. */
export async function firstValues(on: Queryable, workflow: Workflow, given: ValueObject): Promise<ValueObject> {
  const { rows } = await on.query<{ name: string; value: unknown }>(
    `select name, value from ${on.schema}.workflow_variables where workflow = $1`,
    [workflow.name],
  );

  return Object.fromEntries(
    workflow.variables.map(({ name, persistent, default: value }): [string, Value] => {
      if (Object.hasOwn(given, name)) return [name, given[name] ?? null];

      const kept = persistent && rows.find((row) => row.name === name);
      return [name, kept ? fromStored(kept.value) : value];
    }),
  );
}

type RunRow = Pick<HeldRun, 'holder' | 'takeovers' | 'from'> & {
  readonly startedMs: number;
  readonly variables: unknown;
};

/**
 * Takes a run that has not ended. Undefined if another process has it, or its workflow has persistent
 * variables and another of its runs is under way.
 * @param reserved this process has the right to it, whatever `held_until` says
 */
export async function takeRun(
  db: Database,
  workflow: Workflow,
  id: number,
  reserved: boolean,
): Promise<HeldRun | undefined> {
  const runs = `${db.schema}.workflow_runs`;
  const isExclusive = workflow.variables.some(({ persistent }) => persistent);

  return db.transaction(async (transaction) => {
    if (isExclusive)
      await transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [runs + workflow.name]);

    const { rows } = await transaction.query<RunRow>(
      `update ${runs} run
       set holder = holder + 1, held_until = ${LEASE_END}, takeovers = takeovers + (status = 'RUNNING')::int,
         status = 'RUNNING', alone = $3, started_at = coalesce(started_at, now()), turn = coalesce(turn, nextval($4))
       where id = (select id from ${runs} where id = $1 for update skip locked)
         and ended_at is null and (held_until < now() or $2 and (status = 'WAITING' or parent_id is not null))
         and not ($3 and exists (
           select from ${runs} where workflow = run.workflow and alone and status = 'RUNNING' and id <> $1))
       returning holder, takeovers, from_task as "from", variables,
         (extract(epoch from started_at) * 1000)::float8 as "startedMs"`,
      [id, reserved, isExclusive, `${db.schema}.run_turns`],
    );
    const [row] = rows;
    if (!row) return undefined;

    const variables = await firstValues(transaction, workflow, fromStored(row.variables) as ValueObject);
    await transaction.query(`update ${runs} set variables = $2 where id = $1`, [id, storedJson(variables)]);

    const states = await readStates(transaction, id);
    return { ...row, id, startedAt: new Date(row.startedMs), variables, states };
  });
}

/** False if the run has ended or has another holder. */
export async function renewRunLease(db: Database, id: number, holder: number): Promise<boolean> {
  const { rowCount } = await db.query(
    `update ${db.schema}.workflow_runs set held_until = ${LEASE_END} where id = $1 and holder = $2 and ended_at is null`,
    [id, holder],
  );
  return rowCount > 0;
}

/** Lets another process go on with the run at once. That does not count against the run. */
export async function releaseRun(db: Database, { id, holder }: HeldRun): Promise<void> {
  await db.query(
    `update ${db.schema}.workflow_runs set held_until = '-infinity', holder = holder + 1, takeovers = takeovers - 1
     where id = $1 and holder = $2 and ended_at is null`,
    [id, holder],
  );
}

/**
 * Call it after `recordStates` in the same transaction, since that fences off a former holder.
 * @param kept the new values of persistent variables
 */
export async function endRun(
  on: Queryable,
  id: number,
  { status, reason }: RunEnd,
  kept: ReadonlyMap<string, Value>,
): Promise<void> {
  await on.query(
    `update ${on.schema}.workflow_runs set status = $2, reason = $3, ended_at = clock_timestamp()
     where (id = $1 or parent_id = $1) and ended_at is null`,
    [id, status, reason],
  );
  if (kept.size === 0) return;

  // A resumed run must not take a value back from a run that started after it.
  await on.query(
    `insert into ${on.schema}.workflow_variables as saved
     select workflow, given.*, turn from unnest($2::text[], $3::jsonb[]) given, ${on.schema}.workflow_runs where id = $1
     on conflict (workflow, name) do update set value = excluded.value, turn = excluded.turn
     where saved.turn <= excluded.turn`,
    [id, [...kept.keys()], [...kept.values()].map(storedJson)],
  );
}

/** Fails a run that no process has begun. */
export async function withdrawRun(db: Database, id: number, reason: string): Promise<void> {
  await db.query(
    `update ${db.schema}.workflow_runs set status = 'FAILED', reason = $2, ended_at = now()
     where id = $1 and status = 'WAITING'`,
    [id, reason],
  );
}

/**
 * Queues a failed run again, without the records of what is to run again. False if the run has not failed.
 * @param reserved the caller is about to run it, so workers leave it alone
 */
export async function reopenRun(
  transaction: Connection,
  workflow: Workflow,
  id: number,
  reserved: boolean,
): Promise<boolean> {
  const { rowCount } = await transaction.query(
    `update ${transaction.schema}.workflow_runs
     set status = 'WAITING', reason = null, ended_at = null, takeovers = 0, holder = holder + 1,
       held_until = ${reserved ? LEASE_END : 'now()'}
     where id = $1 and status = 'FAILED'`,
    [id],
  );
  if (rowCount === 0) return false;

  const states = await readStates(transaction, id);
  await transaction.query(`delete from ${transaction.schema}.task_records where run_id = $1 and task = any ($2)`, [
    id,
    toRepeat(workflow, states),
  ]);
  return true;
}

/** A task whose failure a link has handled is not repeated, and nor are the tasks that its failure rolled back. */
function toRepeat(workflow: Workflow, states: readonly TaskState[]): string[] {
  const fatal = new Set(workflow.tasks.filter((task) => failsRun(workflow, task)).map(({ name }) => name));
  const failed = states.filter(({ task, status }) => status === 'FAILED' && fatal.has(task)).map(({ task }) => task);
  const causes = new Set([START, ...failed]);

  const undone = states.filter(({ rolledBackBy }) => rolledBackBy !== undefined && causes.has(rolledBackBy));
  const unsettled = states.filter(({ settled }) => !settled);
  return [...failed, ...[...undone, ...unsettled].map(({ task }) => task)];
}

/** The statement with which a message starts a run. It takes the workflow, the variables and the message's id. */
export function addRunByMessageText(schema: string): string {
  return `insert into ${schema}.workflow_runs (workflow, started_by, variables, message_id)
      values ($1, 'message', $2, $3)`;
}

const PURGE_SIZE = 500;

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

/**
 * Fails a run and those within it, whether or not a process holds them. Raising `holder` fences that process off, so
 * that no task whose work commits with its record can commit afterwards. False if the run has ended already.
 */
export async function endAsCancelled(transaction: Queryable, id: number, reason: string): Promise<boolean> {
  const ended: string[] = [];

  // One level at a time, so that each statement sees an inner run that was added just before its parent was fenced.
  for (let ids = [String(id)], column = 'id'; ids.length > 0; column = 'parent_id') {
    const { rows } = await transaction.query<{ id: string }>(
      `update ${transaction.schema}.workflow_runs
       set status = 'FAILED', reason = $2, ended_at = clock_timestamp(), holder = holder + 1
       where ${column} = any ($1) and ended_at is null returning id`,
      [ids, reason],
    );
    ids = rows.map((row) => row.id);
    ended.push(...ids);
  }

  // A success that is not settled was waiting in the workflow's transaction, which will now never commit.
  await transaction.query(
    `update ${transaction.schema}.task_records set state = state || case state ->> 'status'
       when 'STARTED' then jsonb_build_object('status', 'ABORTED', 'endedAt', $2::text)
       when 'NOTSTARTED' then '{"status": "SKIPPED", "skippedBy": "end"}'
       when 'SUCCEEDED' then '{"settled": true, "rolledBackBy": "${START}"}'
       else '{}' end
     where run_id = any ($1) and state -> 'settled' is distinct from 'true'`,
    [ended, new Date().toISOString()],
  );
  return ended.length > 0;
}
