import { hostname, userInfo } from 'node:os';
import type { Queryable } from '../postgres/database.js';
import { selectJson } from '../postgres/select-json.js';
import { cleanText } from '../values/clean-text.js';
import type { StoreAccess } from './access.js';
import type { RowPlace } from './forget-rows.js';

export interface AuditEvent {
  readonly action:
    | 'enable'
    | 'disable'
    | 'edit'
    | 'replay'
    | 'stop replay'
    | 'discard'
    | 'purge'
    | 'mend'
    | 'recycle'
    | 'start run'
    | 'resume run'
    | 'cancel run'
    | 'run check';
  readonly type?: string | null | undefined;
  readonly affected?: number | null;
  /** Holds no message content. */
  readonly detail?: Readonly<Record<string, unknown>>;
}

export interface AuditEntry extends Required<AuditEvent> {
  readonly id: number;
  readonly at: string;
  readonly actor: string;
  /** Some of those that it changed. `listAuditItems` gives all. */
  readonly items: readonly AuditItem[];
  /** The replay that a `stop replay` stopped. */
  readonly stoppedReplay: { readonly actor: string; readonly at: string; readonly total: number } | null;
}

/** A message, or one of its rows, that an operator has changed. */
export interface AuditItem {
  readonly type: string;
  readonly id: string | null;
  readonly key: string | null;
  readonly row: number | null;
}

const ITEMS_LISTED = 5;
const ITEM = 'type, split_part(key, chr(31), 1) as id, key, row_number as row';

export function actorOf({ caller }: StoreAccess): string {
  return caller?.name ?? localUser();
}

/** Call it in the transaction that makes the change. Gives the id of the entry. */
export async function audit(store: StoreAccess, transaction: Queryable, event: AuditEvent): Promise<number> {
  const { schema } = await store.database();
  const detail = JSON.stringify(event.detail ?? {}, (_, value) =>
    typeof value === 'string' ? cleanText(value, 1000) : value,
  );

  // A cause is a hash, which says nothing once its dead letters have gone. Its reason is left out, as message content.
  const { rows } = await transaction.query<{ id: string }>(
    `with letter as (
       select type, jsonb_strip_nulls(jsonb_build_object('causeStep', step, 'causeCode', code)) as place
       from ${schema}.message_records where status = 'dead' and cause = ($5::jsonb ->> 'cause')::bigint limit 1
     )
     insert into ${schema}.audit_log (actor, action, type, affected, detail)
     values ($1, $2, coalesce($3, (select type from letter)), $4, $5 || coalesce((select place from letter), '{}'))
     returning id`,
    [actorOf(store), event.action, event.type ?? null, event.affected ?? null, detail],
  );
  return Number(rows[0]?.id);
}

/** Lists the changed rows under an entry. */
export async function auditItems(db: Queryable, entry: number, rows: readonly RowPlace[]): Promise<void> {
  await db.query(`insert into ${db.schema}.audit_items select $1, * from unnest($2::text[], $3::text[], $4::int[])`, [
    entry,
    rows.map(({ type }) => type),
    rows.map(({ key }) => key),
    rows.map(({ number }) => number),
  ]);
}

/** Newest first. `before` is the id of an entry. */
export async function listAudit(
  store: StoreAccess,
  { limit = 50, before }: { limit?: number | undefined; before?: number | undefined },
): Promise<{ entries: AuditEntry[] }> {
  const db = await store.database();
  const entries = await selectJson<AuditEntry>(
    db,
    `select id, acted_at as at, actor, action, type, affected, detail, array(
       select to_json(item) from (select ${ITEM} from ${db.schema}.audit_items where entry = log.id limit ${ITEMS_LISTED}) item
     ) as items, (
       select json_build_object('actor', actor, 'at', acted_at, 'total', affected) from ${db.schema}.audit_log
       where log.action = 'stop replay' and id = (log.detail ->> 'replay')::bigint
     ) as "stoppedReplay"
     from ${db.schema}.audit_log log
     where $2::bigint is null or id < $2 order by id desc limit $1`,
    [limit, before ?? null],
  );
  return { entries };
}

/** The messages and rows that are listed under one entry. */
export async function listAuditItems(
  store: StoreAccess,
  { entry, limit, offset = 0 }: { entry: number; limit?: number | undefined; offset?: number | undefined },
): Promise<{ items: AuditItem[] }> {
  const db = await store.database();
  const items = await selectJson<AuditItem>(
    db,
    `select ${ITEM} from ${db.schema}.audit_items where entry = $1 order by type, key, row_number limit $2 offset $3`,
    [entry, limit ?? null, offset],
  );
  return { items };
}

function localUser(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user may have a number and no name.
    return `${process.getuid?.()}@${hostname()}`;
  }
}
