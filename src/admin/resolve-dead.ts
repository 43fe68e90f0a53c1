import type { Queryable } from '../postgres/database.js';
import { audit } from './audit.js';
import { auditDetail, type DeadChange, IS_SELECTED, selectionValues } from './dead-selection.js';
import { type DiscardProgress, discardPaced, discardText } from './discard-paced.js';
import type { Installation } from './installation.js';

interface DeadDiscard extends DeadChange {
  readonly onProgress?: DiscardProgress | undefined;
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

/** Gives dead letters up, with no `rate` in one transaction. Their ids stay known, so a second copy changes nothing. */
export async function discardDead(installation: Installation, change: DeadDiscard): Promise<{ discarded: number }> {
  const { onProgress, ...choice } = change;
  if (choice.rate) return { discarded: await discardPaced(installation, choice, choice.rate, onProgress) };

  const db = await installation.database();
  return { discarded: (await db.transaction((transaction) => discardIn(installation, transaction, choice))).count };
}

export function discardIn(installation: Installation, transaction: Queryable, change: DeadChange) {
  return changeChosen(installation, transaction, 'discard', change, (schema) => ({
    text: discardText(schema),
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
  const detail = auditDetail(change);
  const { schema } = await installation.database();
  const selection = await selectionValues(installation, change);
  const entry = await audit(installation, transaction, { action, type: change.type, detail });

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
