import type { Queryable } from '../postgres/database.js';
import { audit } from './audit.js';
import { auditDetail, type DeadChange, IS_SELECTED } from './dead-selection.js';
import type { Installation } from './installation.js';

/** Locks the selected letters, oldest first. */
export function withChosen(schema: string, condition = 'true'): string {
  return `with chosen as (
    select type, key, updated_at from ${schema}.message_records where ${IS_SELECTED} and ${condition}
    order by updated_at, key limit $5 for update)`;
}

/** Makes a change and records it, unless it changed nothing. */
export async function audited(
  installation: Installation,
  transaction: Queryable,
  action: 'replay' | 'discard',
  change: DeadChange,
  apply: (entry: number) => Promise<number>,
): Promise<{ count: number; entry: number | null }> {
  const { schema } = await installation.database();
  const entry = await audit(installation, transaction, { action, type: change.type, detail: auditDetail(change) });
  const count = await apply(entry);

  if (count === 0) await transaction.query(`delete from ${schema}.audit_log where id = $1`, [entry]);
  else await transaction.query(`update ${schema}.audit_log set affected = $2 where id = $1`, [entry, count]);
  return { count, entry: count === 0 ? null : entry };
}
