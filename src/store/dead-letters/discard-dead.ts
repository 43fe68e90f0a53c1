import { setTimeout as sleep } from 'node:timers/promises';
import { pastContention, type Queryable } from '../../postgres/database.js';
import type { StoreAccess } from '../access.js';
import { audit } from '../audit.js';
import { discardSql } from '../messages/states.js';
import { checksumOf, listChanged } from '../search/shown.js';
import { audited, auditText, type Choice, choose, WAS_LISTED } from './change-dead.js';
import { auditDetail, DEATH_HASH, type DeadChange, IS_SELECTED } from './dead-selection.js';

const MOST_AT_ONCE = 1000;
const PARTS_A_SECOND = 10;

interface Letter {
  readonly type: string;
  readonly key: string;
  readonly version: number;
}

type DiscardProgress = (done: number, total: number) => void;

interface DeadDiscard extends DeadChange {
  readonly onProgress?: DiscardProgress | undefined;
}

export interface Discarded {
  readonly discarded: number;
  /** Those that match and were left alone, because they came after the list was shown. */
  readonly unlisted: number;
}

/** Gives dead letters up, with no `rate` in one transaction. Their ids stay known, so a second copy changes nothing. */
export async function discardDead(store: StoreAccess, request: DeadDiscard): Promise<Discarded> {
  const { onProgress, ...change } = request;
  const choice = await choose(store, change);
  if (change.rate) return discardPaced(store, choice, change.rate, onProgress);

  const db = await store.database();
  const { count, unlisted } = await db.retriedTransaction((transaction) => discardIn(store, transaction, choice));
  return { discarded: count, unlisted };
}

export async function discardIn(store: StoreAccess, transaction: Queryable, choice: Choice) {
  const { schema } = await store.database();
  return audited(store, transaction, 'discard', choice, { statements: discardSql(schema) });
}

/** Discards, in parts that each commit, the letters that match at the start. One that changes meanwhile stays. */
async function discardPaced(
  store: StoreAccess,
  choice: Choice,
  rate: number,
  onProgress?: DiscardProgress,
): Promise<Discarded> {
  const { change } = choice;
  const db = await store.database();
  const { schema } = db;

  const { letters, unlisted } = await listLetters(db, choice);
  if (letters.length === 0) return { discarded: 0, unlisted };

  const event = { action: 'discard', type: change.type, affected: 0, detail: auditDetail(change) } as const;
  const entry = await audit(store, db, event);
  const size = Math.min(Math.ceil(rate / PARTS_A_SECOND), MOST_AT_ONCE);
  let discarded = 0;

  for (let done = 0, dueAt = 0; done < letters.length; done += size) {
    await sleep(Math.max(dueAt - performance.now(), 0));
    // From now, so that the time of a slow part is not made up for.
    dueAt = performance.now() + (size / rate) * 1000;
    const part = letters.slice(done, done + size);

    const { rows } = await pastContention(() =>
      db.query<{ count: number }>(
        `with chosen as (
           select type, key from ${schema}.message_records
           join json_to_recordset($1) as given (type text, key text, version int) using (type, key, version)
           where status = 'dead' order by updated_at, key for update of message_records
         ), ${discardSql(schema)}, ${auditText(schema, '$2')},
         counted as (update ${schema}.audit_log set affected = affected + (select count(*) from chosen) where id = $2)
         select count(*)::int from chosen`,
        [JSON.stringify(part), entry],
      ),
    );
    discarded += rows[0]?.count ?? 0;
    onProgress?.(done + part.length, letters.length);
  }
  return { discarded, unlisted };
}

async function listLetters(db: Queryable, { values, last, checksum }: Choice) {
  const { rows } = await db.query<{ letters: Letter[]; checksum: string; unlisted: number }>(
    `with found as (select type, key, version, updated_at from ${db.schema}.message_records where ${IS_SELECTED}),
       listed as (select * from found where ${WAS_LISTED})
     select ${checksumOf(DEATH_HASH)}::text as checksum, ((select count(*) from found) - count(*))::int as unlisted,
       to_json(array(
         select json_build_object('type', type, 'key', key, 'version', version) from listed
         order by updated_at, key limit $5)) as letters
     from listed`,
    [...values, last],
  );

  const found = rows[0] as (typeof rows)[number];
  if (checksum !== undefined && checksum !== BigInt(found.checksum)) throw listChanged();
  return found;
}
