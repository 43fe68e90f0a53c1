import type { Queryable } from '../../postgres/database.js';
import type { StoreAccess } from '../access.js';
import { audit } from '../audit.js';
import { checksumOf, listChanged, readShown } from '../search/shown.js';
import { auditDetail, DEATH_HASH, type DeadChange, IS_SELECTED, selectionValues } from './dead-selection.js';

/** The dead letters that a change may touch: those that matched when they were shown, or else when it began. */
export interface Choice {
  readonly change: DeadChange;
  /** For `IS_SELECTED`. */
  readonly values: readonly unknown[];
  /** The latest time of death, in microseconds. */
  readonly last: string;
  /** Of those that have yet to be changed, if they were shown. */
  readonly checksum: bigint | undefined;
}

/** What a change does to the letters in `chosen`. */
export interface DeadAction {
  /** Follows `with chosen as (…),`. `$14` is the entry of the audit log. */
  readonly statements: string;
  /** Letters for which it holds are left alone. */
  readonly except?: string;
}

export interface Changed {
  readonly count: number;
  /** They match, but died after the list was shown, and were left alone. */
  readonly unlisted: number;
  /** Those for which the action's `except` holds. */
  readonly excepted: number;
  /** The choice, without the letters that have now been changed. */
  readonly rest: Choice;
}

/** Over `$12`, the choice's `last`. */
export const WAS_LISTED = `updated_at <= 'epoch'::timestamptz + $12::bigint * interval '1 microsecond'`;

export async function choose(store: StoreAccess, change: DeadChange, on?: Queryable): Promise<Choice> {
  auditDetail(change);
  const shown = change.shown === undefined ? undefined : readShown(change.shown);
  const values = await selectionValues(store, change);
  if (shown) return { change, values, ...shown };

  const db = await store.database();
  const { rows } = await (on ?? db).query<{ last: string }>(
    `select coalesce(extract(epoch from max(updated_at)) * 1000000, 0)::bigint::text as last
     from ${db.schema}.message_records where status = 'dead'`,
  );
  return { change, values, last: rows[0]?.last ?? '0', checksum: undefined };
}

/** Checks the list, changes its oldest letters and names them in the audit log, all on one snapshot. */
export async function changeChosen(
  transaction: Queryable,
  choice: Choice,
  { statements, except = 'false' }: DeadAction,
  { entry, most }: { readonly entry: number; readonly most: number | undefined },
): Promise<Changed | undefined> {
  const selected = `from ${transaction.schema}.message_records letter where ${IS_SELECTED}`;
  const { rows } = await transaction.query<Omit<Changed, 'rest'> & { isAsShown: boolean; checksum: string }>(
    `with listed as (
       select $13::numeric is null or $13 = (select ${checksumOf(DEATH_HASH)} ${selected} and ${WAS_LISTED}) as "isAsShown"
     ), chosen as (
       select type, key, updated_at ${selected} and ${WAS_LISTED} and not ${except} and (table listed)
       order by updated_at, key limit $5 for update
     ), ${statements}, ${auditText(transaction.schema, '$14')}
     select (table listed), count(*)::int, ${checksumOf(DEATH_HASH)}::text as checksum,
       (select count(*) ${selected} and $13 is not null and not ${WAS_LISTED})::int as unlisted,
       (select count(*) ${selected} and ${WAS_LISTED} and ${except})::int as excepted
     from chosen`,
    [...choice.values.with(4, most ?? null), choice.last, choice.checksum?.toString() ?? null, entry],
  );

  const { isAsShown, checksum, ...counts } = rows[0] as (typeof rows)[number];
  const remaining = choice.checksum === undefined ? undefined : choice.checksum - BigInt(checksum);
  return isAsShown ? { ...counts, rest: { ...choice, checksum: remaining } } : undefined;
}

/** Follows `with chosen as (…),`. */
export function auditText(schema: string, entry: string): string {
  return `items as (insert into ${schema}.audit_items (entry, type, key) select ${entry}, type, key from chosen)`;
}

/** Makes a change and records it, unless it changed nothing. */
export async function audited(
  store: StoreAccess,
  transaction: Queryable,
  name: 'replay' | 'discard',
  choice: Choice,
  action: DeadAction,
  most = choice.change.limit,
): Promise<Changed & { entry: number | null }> {
  const { schema } = await store.database();
  const { change } = choice;
  const entry = await audit(store, transaction, {
    action: name,
    type: change.type,
    detail: auditDetail(change),
  });

  const changed = await changeChosen(transaction, choice, action, { entry, most });
  if (!changed) throw listChanged();

  const { count } = changed;
  if (count === 0) await transaction.query(`delete from ${schema}.audit_log where id = $1`, [entry]);
  else await transaction.query(`update ${schema}.audit_log set affected = $2 where id = $1`, [entry, count]);
  return { ...changed, entry: count === 0 ? null : entry };
}
