import { scopeOf } from '../../checks/flow-checks.js';
import type { MessageType } from '../../definition/message-type.js';
import { RowJournal } from '../../engine/journal.js';
import type { RowInput } from '../../engine/row-run.js';
import type { MessageInfo } from '../../formula/formula.js';
import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { typeRow } from '../../source/type-row.js';
import { messageFrom } from '../../store/messages/envelope.js';
import { parseJson } from '../../values/json/json.js';
import { ReceivedInfo } from '../messages/message-info.js';
import { hasRecycleKey, recycleKeyOf, recycleKeyPrefix } from './recycle-key.js';

const PAGE_ROWS = 1000;

/** Names a rejected row. */
export interface RejectionPlace {
  readonly id: string;
  readonly key: string;
  readonly number: number;
}

export interface Rejection extends RejectionPlace {
  readonly line: number | null;
  /** JSON. */
  readonly data: string;
  readonly sourceKey: string | null;
  readonly edited: boolean;
  readonly journal: string | null;
}

export const REJECTION_PLACE = 'r.id, r.key, r.row_number as number';

/** @param rest goes on from `where type = $1`, over `r` */
export async function selectRejections(
  db: Queryable,
  schema: string,
  rest: string,
  values: readonly unknown[],
): Promise<Rejection[]> {
  const { rows } = await db.query<Rejection>(
    `select ${REJECTION_PLACE}, line, data::text, source_key as "sourceKey", edited,
       (select entries from ${schema}.journal j
        where j.type = r.type and j.key = r.key and j.row_number = r.row_number) as journal
     from ${schema}.rejections r where type = $1 ${rest}`,
    values,
  );
  return rows;
}

/** What `$message` reads in a job with no broker. Its name is that of its source. */
export function loadInfo(type: MessageType, id: string | null, name?: string, attempt = 1): MessageInfo {
  return new ReceivedInfo(type.name, messageFrom({ name: name ?? null }, Buffer.alloc(0)), id, attempt, () => null);
}

export function inputOf(type: MessageType, rejection: Rejection, message: MessageInfo): RowInput {
  const { data, number, line, sourceKey, edited } = rejection;
  const source = typeRow(type.source, parseJson(data), number, line ?? undefined);
  return { source, message, sourceKey: sourceKey ?? undefined, edited };
}

/** Keeps a row from repeating what it has committed. If the definition no longer allows that, it does not run. */
export function withJournal(type: MessageType, input: RowInput, entries: string | null | undefined): RowInput {
  if (!entries) return input;

  const recorded = new RowJournal(entries);
  const misfit = recorded.misfit(type);
  if (!misfit) return { ...input, recorded };
  return { ...input, recorded, violations: [{ message: `The row committed some work and cannot go on: ${misfit}.` }] };
}

/** Gives a key to the rows that were edited, or rejected before the type had the `recycle.key` that it has now. */
export async function refreshRecycleKeys(db: Database, type: MessageType): Promise<void> {
  if (!hasRecycleKey(type)) return;

  const prefix = recycleKeyPrefix(type);
  const message = loadInfo(type, null);
  const stale = `and id > $2 and not starts_with(coalesce(recycle_key, ''), $3) order by id limit ${PAGE_ROWS}`;

  for (let after: string | undefined = '0'; after !== undefined; ) {
    const page: Rejection[] = await selectRejections(db, db.schema, stale, [type.name, after, prefix]);
    if (page.length === 0) return;

    const keys = page.map((row) => recycleKeyOf(type, scopeOf(type, inputOf(type, row, message))) ?? prefix);
    await db.query(
      `update ${db.schema}.rejections r set recycle_key = given.key
       from unnest($1::bigint[], $2::text[]) as given (id, key) where r.id = given.id`,
      [arrayLiteral(page.map(({ id }) => id)), arrayLiteral(keys)],
    );
    after = page.at(-1)?.id;
  }
}
