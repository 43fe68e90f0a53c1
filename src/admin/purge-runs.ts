import type { Queryable } from '../postgres/connection.js';

/** Where a task's record can hold users' data. */
const TASK_CONTENT = `concat(state -> 'result', state -> 'assigned', state ->> 'errorMessage',
  jsonb_path_query_array(state, '$.links[*].error'))`;

export interface ErasedRuns {
  readonly runs: number;
  readonly underWay: number;
}

/**
 * Deletes the chosen runs that have ended. Values pass between a run and those within it, so these go together.
 * @param criteria the workflow, message ids, search text and time, each null where it is not given
 */
export async function eraseRuns(on: Queryable, schema: string, criteria: readonly unknown[]): Promise<ErasedRuns> {
  const runs = `${schema}.workflow_runs`;

  const { rows } = await on.query<ErasedRuns>(
    `with recursive chosen as (
       select id, parent_id from ${runs} run
       where ($1::text is null or workflow = $1) and ($2::text[] is null or message_id = any($2))
         and ($4::timestamptz is null or coalesce(ended_at, created_at) < $4)
         and ($3::text is null or strpos(concat(variables, reason), $3) > 0
           or exists (select from ${schema}.task_records where run_id = run.id and strpos(${TASK_CONTENT}, $3) > 0))
       union
       select outer_run.id, outer_run.parent_id from ${runs} outer_run join chosen on outer_run.id = chosen.parent_id
     ), outermost as (select id from chosen where parent_id is null),
     erased as (delete from ${runs} where id in (select id from outermost) and ended_at is not null returning 1)
     select count(*)::int as runs, ((select count(*) from outermost) - count(*))::int as "underWay" from erased`,
    criteria,
  );
  return rows[0] as ErasedRuns;
}
