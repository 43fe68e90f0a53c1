import { type DeadSelection, IS_SELECTED, selectionValues } from './dead-selection.js';
import type { Installation } from './installation.js';
import { UsageError } from './usage-error.js';

/** A change to every dead letter must be asked for with `all`. The limit takes the oldest. */
export interface DeadChange extends DeadSelection {
  readonly all?: boolean | undefined;
}

/**
 * Hands dead letters back to the workers, which take them from Postgres. With a `rate` (messages a second) each gets
 * its own due time, so the pace holds with no process left to keep it.
 */
export async function replayDead(
  installation: Installation,
  change: DeadChange & { readonly rate?: number | undefined },
): Promise<{ replayed: number }> {
  const values = changeValues(change);
  const db = await installation.database();

  const { rowCount } = await db.query(
    `with chosen as (${lockChosen(db.schema)}),
     placed as (select type, key, row_number() over (order by updated_at, key) - 1 as place from chosen)
     update ${db.schema}.message_records letter
     set status = 'waiting', stored = true, attempts = 0, version = version + 1, updated_at = now(),
       due_at = now() + make_interval(secs => place / $6::float8)
     from placed where letter.type = placed.type and letter.key = placed.key`,
    // With no rate they are due a microsecond apart, which keeps their order.
    [...values, change.rate ?? 1_000_000],
  );
  return { replayed: rowCount };
}

/** Gives dead letters up. Their ids stay known, so that a second copy changes nothing. */
export async function discardDead(installation: Installation, change: DeadChange): Promise<{ discarded: number }> {
  const values = changeValues(change);
  const db = await installation.database();

  const { rowCount } = await db.query(
    `with chosen as (${lockChosen(db.schema)}),
     rejections as (delete from ${db.schema}.rejections where (type, key) in (select type, key from chosen)),
     journal as (delete from ${db.schema}.journal where (type, key) in (select type, key from chosen))
     update ${db.schema}.message_records
     set status = 'discarded', version = version + 1, updated_at = now(), body = null, envelope = null
     where (type, key) in (select type, key from chosen)`,
    values,
  );
  return { discarded: rowCount };
}

function lockChosen(schema: string): string {
  return `select type, key, updated_at from ${schema}.message_records where ${IS_SELECTED}
    order by updated_at, key limit $5 for update`;
}

function changeValues(change: DeadChange): unknown[] {
  const isNarrowed = [change.type, change.ids, change.search, change.since].some((given) => given !== undefined);
  if (isNarrowed || change.all) return selectionValues(change);

  throw new UsageError('Choose dead letters with --type, --id, --search or --since, or all of them with --all.');
}
