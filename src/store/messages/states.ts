import { EMPTY_JOURNAL } from '../../engine/journal.js';
import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import type { Envelope } from './envelope.js';
import type { Tracked } from './tracked.js';

/**
 * The state of a message's record. Only this folder writes `message_records`, by these transitions:
 *
 * | transition | from                 | to                   | made by                                         |
 * | ---------- | -------------------- | -------------------- | ----------------------------------------------- |
 * | claim      | no record            | succeeded            | `Records.claim`                                 |
 * | unclaim    | claimed              | no record            | `Records.unclaim`                               |
 * | succeed    | claimed, open        | succeeded            | the claim itself, or `Records.succeed`          |
 * | retry      | claimed, open        | retrying             | `Records.write`                                 |
 * | wait       | claimed, open        | waiting              | `Records.write`                                 |
 * | deadLetter | claimed, open        | dead                 | `Records.write`, `deadLetterAgain`              |
 * | replay     | dead                 | waiting              | `replaySql`                                     |
 * | stopReplay | waiting              | dead                 | `takeBackReplay`                                |
 * | discard    | dead                 | discarded            | `discardSql`                                    |
 * | resolve    | dead                 | succeeded, discarded | `resolveRows`                                   |
 * | erase      | any but open         | the same, discarded  | `eraseSql`                                      |
 * | move       | waiting, dead        | no record            | `removeMoved`, once another type has the record |
 * | expire     | succeeded, discarded | no record            | `expireRecords`                                 |
 *
 * "Open" is retrying or waiting. "Claimed" is a record that its transaction has just inserted: it says succeeded, which
 * is true of most messages by the commit, and is overwritten for the others. An open record that is `stored` runs from
 * Postgres (stored.ts); any other is still with its broker, or is a handover (handovers.ts). It is `taken`
 * while a worker holds its lease. `tickets` names the broker's jobs that wait to hear of its end (tickets.ts).
 */
export type RecordStatus = 'succeeded' | 'retrying' | 'waiting' | 'dead' | 'discarded';

const TO_DEAD = "status = 'dead', stored = false, taken = false, due_at = null, version = version + 1";

/** A condition: an operator has edited a rejected row of `letter`. It is then never replayed, which would run the original row again. */
export function hasMendedRow(schema: string): string {
  return `exists (select from ${schema}.rejections r where r.type = letter.type and r.key = letter.key and edited)`;
}

/**
 * Follows `with chosen as (…),`, which locks dead letters. They become due a microsecond apart, in the `order` given,
 * unless the replay has a rate. Each keeps the time of its death, so that a stop can put it back in its place.
 */
export function replaySql(schema: string, replay: { entry: string; order: string; hasRate?: boolean }): string {
  return `placed as (select *, row_number() over (order by ${replay.order}) - 1 as place from chosen),
    replayed as (
      update ${schema}.message_records letter
      set status = 'waiting', stored = true, attempts = 0, version = version + 1, replay = ${replay.entry},
        due_at = ${replay.hasRate ? 'null' : "now() + place * interval '1 microsecond'"}
      from placed where letter.type = placed.type and letter.key = placed.key)`;
}

/**
 * Makes dead letters again of a replay's messages that no worker has begun, and gives their number. They leave the
 * replay, and get back the attempts that they died with.
 */
export async function takeBackReplay(db: Queryable, replay: number): Promise<number> {
  // With "+ 0" Postgres looks up the message's errors, where it might walk the whole log backwards.
  const { rowCount } = await db.query(
    `update ${db.schema}.message_records letter set ${TO_DEAD}, replay = null, attempts = coalesce((
       select attempt from ${db.schema}.error_log e where e.type = letter.type and e.key = letter.key
       order by id + 0 desc limit 1), attempts)
     where (type, key) in (
       select type, key from ${db.schema}.message_records
       where replay = $1 and status = 'waiting' and not taken and order_key is null for update skip locked)`,
    [replay],
  );
  return rowCount;
}

/** For a replayed message that still belongs to no type. */
export async function deadLetterAgain(db: Database, type: string, key: string): Promise<void> {
  await db.query(
    `update ${db.schema}.message_records set ${TO_DEAD}, updated_at = now() where type = $1 and key = $2 and stored`,
    [type, key],
  );
}

/** Deletes records whose messages another type has taken over. With a `status`, only those that still have it. */
export async function removeMoved(
  db: Queryable,
  { type, keys, status }: { type: string; keys: readonly string[]; status?: RecordStatus },
): Promise<void> {
  await db.query(
    `delete from ${db.schema}.message_records where type = $1 and key = any ($2) and status = coalesce($3, status)`,
    [type, keys, status],
  );
}

/** Gives a locked dead letter another body. Its hash stays, so that a late copy of the original is still a duplicate. */
export async function editBody(
  db: Queryable,
  { type, key, body, envelope }: { type: string; key: string; body: Buffer; envelope: Envelope | null },
  tracked: Tracked | undefined,
): Promise<void> {
  await db.query(
    `with stale as (delete from ${db.schema}.rejections where type = $1 and key = $2)
     update ${db.schema}.message_records set body = $3, envelope = $4, tracked_names = $5, tracked_values = $6
     where type = $1 and key = $2`,
    [type, key, body, envelope, tracked?.names, tracked?.values],
  );
}

/** Follows `with chosen as (…),`, which locks dead letters. */
export function discardSql(schema: string): string {
  return `rejections as (delete from ${schema}.rejections where (type, key) in (select type, key from chosen)),
    journal as (delete from ${schema}.journal where (type, key) in (select type, key from chosen)),
    discarded as (
      update ${schema}.message_records
      set status = 'discarded', version = version + 1, updated_at = now(), body = null, envelope = null
      where (type, key) in (select type, key from chosen))`;
}

/** How far a locked message has come, now that some of its rejected rows are recycled or discarded. */
export interface RowProgress {
  readonly type: string;
  readonly key: string;
  /** The number of the last row that its record had reached, before this change and after. */
  readonly before: number;
  readonly reached: number;
  /** The rows that have now ended. */
  readonly numbers: readonly number[];
  /** `reached` is its last row. */
  readonly isAtEnd: boolean;
  /** No other row is to run either. */
  readonly endsJob: boolean;
  /** Its type keeps the bodies of successes. */
  readonly keepsBody: boolean;
}

/** Resolves each dead letter that has no row left to run, and drops the body of each message that no longer needs it. */
export async function resolveRows(
  db: Queryable,
  messages: readonly RowProgress[],
  resolution: 'succeeded' | 'discarded',
): Promise<void> {
  const json = JSON.stringify(messages);
  const given = `from json_to_recordset($1)
      as given (type text, key text, reached int, "isAtEnd" bool, "endsJob" bool, "keepsBody" bool)
    where r.type = given.type and r.key = given.key`;
  // With "offset 0" it stays a lookup for each message, where Postgres might read the whole table first.
  const has = (table: string): string =>
    `exists (select from ${db.schema}.${table} t where t.type = r.type and t.key = r.key offset 0)`;

  // A row up to "reached" counts as finished unless it has a journal, so each row that is skipped gets an empty one.
  await db.query(
    `insert into ${db.schema}.journal (type, key, row_number, entries)
     select type, key, number, $2
     from json_to_recordset($1) as given (type text, key text, before int, reached int, numbers int[]), lateral (
       select generate_series(before + 1, reached) except select unnest(numbers)) as passed (number)
     on conflict do nothing`,
    [json, EMPTY_JOURNAL],
  );
  await db.query(
    `update ${db.schema}.message_records r set reached = given.reached, version = version + 1,
       status = case when status = 'dead' and ("endsJob" or ("isAtEnd" and not ${has('journal')})) then $2 else status end
     ${given}`,
    [json, resolution],
  );
  // "is true" keeps Postgres from starting at an index on the status.
  await db.query(
    `update ${db.schema}.message_records r
     set body = case when "keepsBody" and status = 'succeeded' then body end,
       envelope = case when "keepsBody" and status = 'succeeded' then envelope end,
       reason = null, step = null, code = null, updated_at = now()
     ${given} and (status in ('succeeded', 'discarded') and not ${has('rejections')}) is true`,
    [json],
  );
}

/**
 * Follows `with settled as (…),`, which locks records and gives each its `new_key`. Where that key has a record already,
 * because the id was erased before and has come again, the newer record is deleted.
 */
export function eraseSql(schema: string): string {
  return `twins as (delete from ${schema}.message_records r using settled
      where r.type = settled.type and r.key = settled.key and new_key <> r.key
        and exists (select from ${schema}.message_records twin where twin.type = r.type and twin.key = new_key)
      returning r.type, r.key),
    records as (
      update ${schema}.message_records r
      set key = new_key, status = case r.status when 'dead' then 'discarded' else r.status end, version = r.version + 1,
        updated_at = case r.status when 'dead' then now() else updated_at end, body = null, envelope = null, reason = null,
        tracked_names = null, tracked_values = null
      from settled where r.type = settled.type and r.key = settled.key
        and not exists (select from twins where twins.type = r.type and twins.key = r.key))`;
}
