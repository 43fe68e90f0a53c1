import { hostname, userInfo } from 'node:os';
import type { Queryable } from '../postgres/database.js';
import { selectJson } from '../postgres/select-json.js';
import { cleanText } from '../values/clean-text.js';
import type { Installation } from './installation.js';

export interface Deed {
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
    | 'resume run';
  readonly type?: string | null | undefined;
  readonly affected?: number | null;
  /** Holds no message content: `purge` does not reach it. */
  readonly detail?: Readonly<Record<string, unknown>>;
}

export interface AuditEntry extends Required<Deed> {
  readonly id: number;
  readonly at: string;
  readonly actor: string;
}

/** Call it in the transaction that does the deed. Gives the id of the entry. */
export async function audit(installation: Installation, transaction: Queryable, deed: Deed): Promise<number> {
  const { schema } = await installation.database();
  const detail = JSON.stringify(deed.detail ?? {}, (_, value) =>
    typeof value === 'string' ? cleanText(value, 1000) : value,
  );

  const { rows } = await transaction.query<{ id: string }>(
    `insert into ${schema}.audit_log (actor, action, type, affected, detail) values ($1, $2, $3, $4, $5) returning id`,
    [installation.caller?.name ?? localUser(), deed.action, deed.type ?? null, deed.affected ?? null, detail],
  );
  return Number(rows[0]?.id);
}

/** Newest first. `before` is the id of an entry. */
export async function listAudit(
  installation: Installation,
  { limit = 50, before }: { limit?: number | undefined; before?: number | undefined },
): Promise<{ entries: AuditEntry[] }> {
  const db = await installation.database();
  const entries = await selectJson<AuditEntry>(
    db,
    `select id, acted_at as at, actor, action, type, affected, detail from ${db.schema}.audit_log
     where $2::bigint is null or id < $2 order by id desc limit $1`,
    [limit, before ?? null],
  );
  return { entries };
}

function localUser(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user may have a number and no name.
    return `${process.getuid?.()}@${hostname()}`;
  }
}
