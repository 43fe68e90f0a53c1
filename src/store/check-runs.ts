import type { Queryable } from '../postgres/connection.js';
import { selectJson } from '../postgres/select-json.js';
import { stringifyForJsonb } from '../values/json/json.js';
import type { StoreAccess } from './access.js';

import { loggedChecks } from './rejections/broken-checks.js';

/** A line of `check_summary`. */
export type CheckCount = {
  readonly name: string;
  readonly kind: string;
  readonly table: string | null;
  readonly message: string;
  /** The rows that broke it. */
  errors: number;
};

/** Locks the run of a static check against others, and gives what the last one counted. */
export async function beginCheckRun(db: Queryable, check: string): Promise<CheckCount[]> {
  const { rows } = await db.query<{ counts: CheckCount[] }>(
    `insert into ${db.schema}.check_runs as run (origin, control, counts) values ($1, 'static', '[]')
     on conflict (origin) do update set checked_at = now() returning counts`,
    [check],
  );
  return rows[0]?.counts ?? [];
}

/** Replaces the counts of the origin's last run. */
export async function saveCheckRun(
  db: Queryable,
  origin: string,
  control: 'flow' | 'static',
  counts: readonly CheckCount[],
): Promise<void> {
  await db.query(
    `insert into ${db.schema}.check_runs (origin, control, counts) values ($1, $2, $3)
       on conflict (origin) do update set control = $2, counts = $3, checked_at = now()`,
    [origin, control, stringifyForJsonb(counts)],
  );
}

export interface CheckSummaryRow {
  /** A type, or a static check. */
  readonly origin: string;
  readonly control: 'flow' | 'static' | null;
  /** A check or a constraint, or else `(fields)` or `(other)` for the rows that were rejected by neither. */
  readonly check: string;
  /** Null, as are `control` and `checkedAt`, if the latest run has no line for it. */
  readonly kind: string | null;
  readonly table: string | null;
  readonly message: string | null;
  /** The rows that broke it in the latest run. */
  readonly errors: number;
  /** The rows that broke it in any run, and are still rejected. */
  readonly open: number;
  readonly checkedAt: string | null;
}

/** What each check found in the latest run of its origin, and what is still open, worst first. */
export async function checkSummary(store: StoreAccess): Promise<{ checks: CheckSummaryRow[] }> {
  const db = await store.database();
  const checks = await selectJson<CheckSummaryRow>(
    db,
    `select origin, control, check_name as check, kind, table_name as table, message,
       coalesce(error_count, 0) as errors, coalesce(open, 0) as open, checked_at as "checkedAt"
     from ${db.schema}.check_summary full join (
       select type as origin, name collate "default" as check_name, sum(count) as open from (
         select type, unnest(string_to_array(check_names, chr(31))) as name, count(*)
         from ${db.schema}.rejections group by check_names, type
         union all
         select type, name, 1 from (${loggedChecks(db.schema)}) logged) counted
       group by 1, 2) rejected using (origin, check_name)
     order by open desc, errors desc, origin, check_name`,
  );
  return { checks };
}
