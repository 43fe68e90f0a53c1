import type { Database } from '../../postgres/database.js';
import { selectJson } from '../../postgres/select-json.js';
import type { RunStatus } from './runs.js';

const LISTED = 50;

export interface RunSummary {
  readonly id: number;
  readonly workflow: string;
  readonly status: RunStatus;
  readonly startedBy: 'command' | 'request' | 'message' | 'schedule' | 'workflow';
  /** Why it failed. */
  readonly reason: string | null;
  /** The run whose task started this one. */
  readonly parentId: number | null;
  /** The task at which it was told to begin. */
  readonly from: string | null;
  readonly createdAt: string;
  readonly startedAt: string | null;
  readonly endedAt: string | null;
}

export interface RunChoice {
  readonly workflow?: string | undefined;
  readonly status?: string | undefined;
  /** Only runs with a lower id: the next page. */
  readonly before?: number | undefined;
  readonly limit?: number | undefined;
}

function selectRuns(db: Database, rest: string, values: unknown[]): Promise<RunSummary[]> {
  return selectJson(
    db,
    `select id, workflow, status, started_by as "startedBy", reason, parent_id as "parentId", from_task as "from",
       created_at as "createdAt", started_at as "startedAt", ended_at as "endedAt"
     from ${db.schema}.workflow_runs ${rest}`,
    values,
  );
}

/** Newest first. */
export function findRuns(db: Database, { workflow, status, before, limit = LISTED }: RunChoice): Promise<RunSummary[]> {
  return selectRuns(
    db,
    `where ($1::text is null or workflow = $1) and ($2::text is null or status = upper($2))
       and ($3::bigint is null or id < $3)
     order by id desc limit $4`,
    [workflow, status, before, limit],
  );
}

export function findLatestRuns(db: Database, workflows: readonly string[]): Promise<RunSummary[]> {
  const latest = `select (select max(id) from ${db.schema}.workflow_runs where workflow = name) from unnest($1::text[]) name`;
  return selectRuns(db, `where id = any (array(${latest}))`, [workflows]);
}

/** The runs that the `workflow` tasks of a run have started, by task. */
export async function findInnerRunIds(db: Database, parentId: number): Promise<Map<string, number>> {
  const { rows } = await db.query<{ task: string; id: string }>(
    `select parent_task as task, id from ${db.schema}.workflow_runs where parent_id = $1`,
    [parentId],
  );
  return new Map(rows.map(({ task, id }) => [task, Number(id)]));
}

export async function findRun(db: Database, id: number): Promise<RunSummary | undefined> {
  return (await selectRuns(db, 'where id = $1', [id]))[0];
}

export async function findInnerRun(db: Database, parentId: number, task: string): Promise<RunSummary | undefined> {
  return (await selectRuns(db, 'where parent_id = $1 and parent_task = $2', [parentId, task]))[0];
}
