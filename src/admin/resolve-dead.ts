import { UsageError } from '../errors/usage-error.js';
import type { Queryable } from '../postgres/database.js';
import { audit } from './audit.js';
import { type DeadSelection, IS_SELECTED, selectionValues } from './dead-selection.js';
import type { Installation } from './installation.js';

/** A change to every dead letter must be asked for with `all`. The limit takes the oldest. */
export interface DeadChange extends DeadSelection {
  readonly all?: boolean | undefined;
  /** Messages a second, for a replay. */
  readonly rate?: number | undefined;
}

/** Hands dead letters back to the workers, which take them from Postgres. `replay` names it for `listReplays`. */
export async function replayDead(
  installation: Installation,
  change: DeadChange,
): Promise<{ replayed: number; replay: number | null }> {
  const db = await installation.database();
  const { count, entry } = await db.transaction((transaction) => replayIn(installation, transaction, change));
  return { replayed: count, replay: entry };
}

/** With a `rate` each gets its own due time, so the pace holds with no process left to keep it. */
export function replayIn(installation: Installation, transaction: Queryable, change: DeadChange) {
  return changeChosen(installation, transaction, 'replay', change, (schema, entry) => ({
    text: `placed as (select *, row_number() over (order by updated_at, key) - 1 as place from chosen)
      update ${schema}.message_records letter
      set status = 'waiting', stored = true, attempts = 0, version = version + 1, updated_at = now(), replay = $10,
        due_at = now() + make_interval(secs => place / $11::float8)
      from placed where letter.type = placed.type and letter.key = placed.key`,
    // With no rate they are due a microsecond apart, which keeps their order.
    values: [entry, change.rate ?? 1_000_000],
  }));
}

/** Gives dead letters up. Their ids stay known, so that a second copy changes nothing. */
export async function discardDead(installation: Installation, change: DeadChange): Promise<{ discarded: number }> {
  const db = await installation.database();
  return { discarded: (await db.transaction((transaction) => discardIn(installation, transaction, change))).count };
}

export function discardIn(installation: Installation, transaction: Queryable, change: DeadChange) {
  return changeChosen(installation, transaction, 'discard', change, (schema) => ({
    text: `rejections as (delete from ${schema}.rejections where (type, key) in (select type, key from chosen)),
      journal as (delete from ${schema}.journal where (type, key) in (select type, key from chosen))
      update ${schema}.message_records
      set status = 'discarded', version = version + 1, updated_at = now(), body = null, envelope = null
      where (type, key) in (select type, key from chosen)`,
    values: [],
  }));
}

/** Runs a statement that follows `with chosen as (…),` and records it, unless it changed nothing. */
async function changeChosen(
  installation: Installation,
  transaction: Queryable,
  action: 'replay' | 'discard',
  change: DeadChange,
  statementFor: (schema: string, entry: number) => { text: string; values: unknown[] },
): Promise<{ count: number; entry: number | null }> {
  const { type, search, all, limit, rate, ...others } = change;
  if (!all && [type, search, ...Object.values(others)].every((given) => given === undefined)) {
    throw new UsageError('Choose dead letters by type, id, cause, search or time, or ask for all of them (--all).');
  }

  const { schema } = await installation.database();
  const selection = await selectionValues(installation, change);
  const detail = { ...others, all, limit, rate, searched: search === undefined ? undefined : true };
  const entry = await audit(installation, transaction, { action, type, detail });

  const { text, values } = statementFor(schema, entry);
  const { rowCount: count } = await transaction.query(
    `with chosen as (
       select type, key, updated_at from ${schema}.message_records where ${IS_SELECTED}
       order by updated_at, key limit $5 for update), ${text}`,
    [...selection, ...values],
  );

  if (count === 0) await transaction.query(`delete from ${schema}.audit_log where id = $1`, [entry]);
  else await transaction.query(`update ${schema}.audit_log set affected = $2 where id = $1`, [entry, count]);
  return { count, entry: count === 0 ? null : entry };
}
