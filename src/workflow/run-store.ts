import type { Workflow } from '../definition/workflow/workflow.js';
import type { Connection } from '../postgres/connection.js';
import { statement } from '../postgres/connection.js';
import type { Database, Queryable } from '../postgres/database.js';
import { fromStored, toStored } from '../values/json/stored.js';
import type { Value, ValueObject } from '../values/value.js';
import type { TaskState } from './tasks/task-state.js';

/** A run whose holder has been silent for this long may be taken over. */
export const HOLD_MS = 8000;
const HELD_UNTIL = `now() + interval '${HOLD_MS} ms'`;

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

export async function addRun(on: Queryable, schema: string, run: NewRun): Promise<number> {
  const { workflow, startedBy, from, variables = {}, reserved, parent } = run;
  const { rows } = await on.query<{ id: string }>(
    `insert into ${schema}.workflow_runs (workflow, started_by, from_task, variables, parent_id, parent_task, held_until)
     values ($1, $2, $3, $4, $5, $6, ${reserved ? HELD_UNTIL : 'default'}) returning id`,
    [workflow, startedBy, from, storedJson(variables), parent?.id, parent?.task],
  );
  return Number(rows[0]?.id);
}

/** For each workflow, the next run that nobody holds: RUNNING ones come first. A run within another is left to whoever holds that. */
export async function freeRuns(db: Database, workflows: readonly string[]): Promise<Map<string, number>> {
  const { rows } = await db.query<{ workflow: string; id: string }>(
    `select wanted as workflow, id from unnest($1::text[]) wanted, lateral (
       select id from ${db.schema}.workflow_runs
       where workflow = wanted and ended_at is null and held_until < now() and parent_id is null
       order by status, id limit 1
     ) oldest`,
    [workflows],
  );
  return new Map(rows.map(({ workflow, id }) => [workflow, Number(id)]));
}

/** Gives the run its first values: those given, else the persistent ones, else the defaults. */
async function firstValues(on: Queryable, schema: string, workflow: Workflow, given: ValueObject) {
  const { rows } = await on.query<{ name: string; value: unknown }>(
    `select name, value from ${schema}.workflow_variables where workflow = $1`,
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

interface RunRow {
  readonly holder: number;
  readonly takeovers: number;
  readonly from: string | null;
  readonly startedMs: number;
  readonly variables: unknown;
}

/**
 * Takes a run that has not ended. Undefined if another process has it, or a run that it must not go beside has not ended.
 * @param reserved this process has the right to it, whatever `held_until` says
 */
export async function takeRun(
  db: Database,
  workflow: Workflow,
  id: number,
  reserved: boolean,
): Promise<HeldRun | undefined> {
  const runs = `${db.schema}.workflow_runs`;
  const alone = workflow.variables.some(({ persistent }) => persistent);

  return db.transaction(async (transaction) => {
    if (alone) await transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [runs + workflow.name]);

    const { rows } = await transaction.query<RunRow>(
      `update ${runs} run
       set holder = holder + 1, held_until = ${HELD_UNTIL}, takeovers = takeovers + (status = 'RUNNING')::int,
         status = 'RUNNING', alone = $3, started_at = coalesce(started_at, now()), turn = coalesce(turn, nextval($4))
       where id = (select id from ${runs} where id = $1 for update skip locked)
         and ended_at is null and (held_until < now() or $2 and (status = 'WAITING' or parent_id is not null))
         and not ($3 and exists (
           select from ${runs} where workflow = run.workflow and alone and status = 'RUNNING' and id <> $1))
       returning holder, takeovers, from_task as "from", variables,
         (extract(epoch from started_at) * 1000)::float8 as "startedMs"`,
      [id, reserved, alone, `${db.schema}.run_turns`],
    );
    const [row] = rows;
    if (!row) return undefined;

    const variables = await firstValues(transaction, db.schema, workflow, fromStored(row.variables) as ValueObject);
    await transaction.query(`update ${runs} set variables = $2 where id = $1`, [id, storedJson(variables)]);

    const states = await readStates(transaction, db.schema, id);
    return { ...row, id, startedAt: new Date(row.startedMs), variables, states };
  });
}

export async function readStates(on: Queryable, schema: string, id: number): Promise<TaskState[]> {
  const query = `select state from ${schema}.task_records where run_id = $1`;
  const { rows } = await on.query<{ state: TaskState }>(query, [id]);
  return rows.map(({ state }) => state);
}

/** False if the run has ended or has another holder. */
export async function keepHolding(db: Database, id: number, holder: number): Promise<boolean> {
  const { rowCount } = await db.query(
    `update ${db.schema}.workflow_runs set held_until = ${HELD_UNTIL} where id = $1 and holder = $2 and ended_at is null`,
    [id, holder],
  );
  return rowCount > 0;
}

/** Lets another process go on with the run at once. That does not count against the run. */
export async function letGo(db: Database, { id, holder }: HeldRun): Promise<void> {
  await db.query(
    `update ${db.schema}.workflow_runs set held_until = '-infinity', holder = holder + 1, takeovers = takeovers - 1
     where id = $1 and holder = $2 and ended_at is null`,
    [id, holder],
  );
}

/** Writes for one holder of one run. Each write fails, and with it its transaction, once the run has another holder. */
export class RunRecorder {
  private readonly record;

  constructor(
    private readonly schema: string,
    private readonly workflow: string,
    private readonly run: HeldRun,
  ) {
    this.record = statement(`select ${schema}.record_tasks($1, $2, $3)`);
  }

  tasks(connection: Connection, states: readonly TaskState[]): Promise<unknown> {
    // In one order, so that two transactions cannot each hold a record that the other wants.
    const sorted = states.toSorted((a, b) => (a.task < b.task ? -1 : 1));
    return connection.execute(this.record, [`${this.run.id}`, `${this.run.holder}`, JSON.stringify(sorted)]);
  }

  /** Goes after `tasks`, in the same transaction. */
  async end(connection: Connection, { status, reason }: RunEnd, kept: ReadonlyMap<string, Value>): Promise<void> {
    await connection.query(
      `update ${this.schema}.workflow_runs set status = $2, reason = $3, ended_at = clock_timestamp()
       where (id = $1 or parent_id = $1) and ended_at is null`,
      [this.run.id, status, reason],
    );
    if (kept.size === 0) return;

    // A resumed run must not take a value back from a run that started after it.
    await connection.query(
      `insert into ${this.schema}.workflow_variables as saved
       select $1, given.*, turn from unnest($2::text[], $3::jsonb[]) given, ${this.schema}.workflow_runs where id = $4
       on conflict (workflow, name) do update set value = excluded.value, turn = excluded.turn
       where saved.turn <= excluded.turn`,
      [this.workflow, [...kept.keys()], [...kept.values()].map(storedJson), this.run.id],
    );
  }
}
