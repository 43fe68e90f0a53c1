import type { Queryable } from '../../postgres/connection.js';
import type { Searched } from '../search/candidates.js';
import { holds } from '../search/search.js';
import { checksumOf } from '../search/shown.js';

export const RUN_PLACES = {
  run: { table: 'workflow_runs', type: 'null', text: 'concat_ws(chr(10), message_id, variables, reason)' },
  task: {
    table: 'task_records',
    type: 'null',
    text: `concat(state -> 'result', state -> 'assigned', state ->> 'errorMessage',
      jsonb_path_query_array(state, '$.links[*].error'))`,
  },
  variable: { table: 'workflow_variables', type: 'workflow', text: 'value::text' },
} satisfies Record<string, Searched>;

export interface ErasedRuns {
  readonly runs: number;
  readonly underWay: number;
  /** Persistent variables that hold the text. Later runs depend on them. */
  readonly outOfReach: number;
  readonly checksum: string;
}

/**
 * Deletes the chosen runs that have ended. Values pass between a run and those within it, so these go together.
 * @param criteria the workflow, message ids and time, each null where it is not given, and the two of the search
 */
export async function eraseRuns(on: Queryable, criteria: readonly unknown[]): Promise<ErasedRuns> {
  const runs = `${on.schema}.workflow_runs`;

  const { rows } = await on.query<ErasedRuns>(
    `with recursive chosen as (
       select id, parent_id from ${runs} run
       where ($1::text is null or workflow = $1) and ($2::text[] is null or message_id = any($2))
         and ($3::timestamptz is null or coalesce(ended_at, created_at) < $3)
         and ($4::text[] is null or ${holds(RUN_PLACES.run, 4)}
           or exists (select from ${on.schema}.task_records where run_id = run.id and ${holds(RUN_PLACES.task, 4)}))
       union
       select outer_run.id, outer_run.parent_id from ${runs} outer_run join chosen on outer_run.id = chosen.parent_id
     ), outermost as (select id from chosen where parent_id is null),
     erased as (delete from ${runs} where id in (select id from outermost) and ended_at is not null returning id)
     select count(*)::int as runs, ((select count(*) from outermost) - count(*))::int as "underWay",
       ${checksumOf('hashint8(id)')}::text as checksum, (
         select count(*) from ${on.schema}.workflow_variables
         where ($1 is null or workflow = $1) and ${holds(RUN_PLACES.variable, 4)})::int as "outOfReach"
     from erased`,
    criteria,
  );
  return rows[0] as ErasedRuns;
}
