import type { Queryable } from '../../postgres/connection.js';
import type { Database } from '../../postgres/database.js';
import type { ReceivedMessage } from '../../transports/transport.js';
import { LEASE_END } from '../lease.js';
import { type Envelope, messageFrom } from './envelope.js';
import { pacedText } from './replay-rates.js';

/**
 * A batch ends where its bodies reach this size. It holds at least one, however large. Decoded and on their way through
 * the steps, bodies can take twenty times their size.
 */
export const BATCH_BYTES = 2 * 1024 * 1024;

const MICROSECOND = "interval '1 microsecond'";

/** A message taken from Postgres. It counts as redelivered if a worker has taken it before and not finished it. */
export interface StoredMessage {
  readonly incoming: ReceivedMessage;
  readonly key: string;
  readonly version: number;
  readonly orderKey: string | null;
  readonly sequence: string | null;
}

interface TakenRow extends Omit<StoredMessage, 'incoming'> {
  readonly body: Buffer | null;
  readonly envelope: Envelope | null;
  readonly taken: boolean;
}

/**
 * Takes the stored messages that are due, oldest first, each with some of the key queue behind it. If this worker does not
 * run them soon, another will.
 */
export async function takeStored(
  db: Database,
  typeName: string,
  limit: number,
  connection: Queryable = db,
): Promise<StoredMessage[]> {
  const records = `${db.schema}.message_records`;
  const { rows } = await connection.query<TakenRow>(
    `with ${pacedText(db.schema)}, due as (
       select key, due_at, order_key, sequence, taken, octet_length(body) as bytes from ${records}
       where type = $1 and stored and due_at <= now() order by due_at
       limit greatest($2 - (select count(*) from paced), 0) for update skip locked
     ), candidates as (
       select key, key as head, due_at, sequence, taken, bytes from due
       union all
       select key, key, updated_at, null, false, bytes from paced
       union all
       select behind.key, due.key, due.due_at, behind.sequence, due.taken, behind.bytes from due, lateral (
         select key, sequence, octet_length(body) as bytes from ${records}
         where type = $1 and order_key = due.order_key and sequence > due.sequence
         order by sequence limit $2 / (select count(*) from due) - 1) behind
     ), placed as (
       select * from (
         select key, head, taken, row_number() over arrival as place, sum(bytes) over arrival - bytes as bytes_before
         from candidates window arrival as (order by due_at, head, sequence)) counted
       where coalesce(bytes_before, 0) < ${BATCH_BYTES}
     ), leased as (
       update ${records} r
       set version = version + 1, taken = true, due_at = ${LEASE_END} + place * ${MICROSECOND}
       from placed where r.type = $1 and r.key = placed.key and placed.key = head
       returning place, r.key, version, order_key, sequence, body, envelope, placed.taken
     )
     select key, version, order_key as "orderKey", sequence::text, body, envelope, taken from (
       select * from leased
       union all
       select place, key, r.*, taken from placed, lateral (
         select version, order_key, sequence, body, envelope from ${records} where type = $1 and key = placed.key limit 1) r
       where key <> head) messages
     order by place`,
    [typeName, limit],
  );
  return rows.map(storedMessageOf);
}

/** Where a message stands among those that are due. */
export interface DuePlace {
  readonly dueAt: string;
  readonly key: string;
}

export interface DueMessage extends StoredMessage, DuePlace {
  readonly isReplay: boolean;
}

/** The stored messages that are due and come after a place, oldest first. They stay for any worker to take. */
export async function peekStored(db: Database, type: string, limit: number, after?: DuePlace): Promise<DueMessage[]> {
  const { rows } = await db.query<TakenRow & Omit<DueMessage, 'incoming'>>(
    `select key, version, order_key as "orderKey", sequence::text, body, envelope, taken, to_json(due_at) as "dueAt",
       replay is not null as "isReplay"
     from (
       select *, sum(octet_length(body)) over (order by due_at, key) - octet_length(body) as bytes_before from (
         select * from ${db.schema}.message_records
         where type = $1 and stored and due_at between $3 and now() and (due_at, key) > ($3, $4)
         order by due_at, key limit $2) due) counted
     where coalesce(bytes_before, 0) < ${BATCH_BYTES} order by due_at, key`,
    [type, limit, after?.dueAt ?? '-infinity', after?.key ?? ''],
  );
  return rows.map((row) => ({ ...storedMessageOf(row), dueAt: row.dueAt, isReplay: row.isReplay }));
}

/** A message that was peeked at, as it will be once it is taken. */
export function asTaken(message: StoredMessage): StoredMessage {
  return { ...message, version: message.version + 1 };
}

/** Takes these messages and no others. One that has changed since it was seen is left out. */
export async function takePeeked(db: Database, type: string, seen: readonly StoredMessage[]): Promise<StoredMessage[]> {
  const keys = new Set(await setDue(db, type, seen, LEASE_END, 'version = version + 1, taken = true,'));
  return seen.filter(({ key }) => keys.has(key)).map(asTaken);
}

/** Whether more may have been due than were taken or peeked at. */
export function isFullBatch(messages: readonly Pick<StoredMessage, 'incoming'>[], limit: number): boolean {
  const bytes = messages.reduce((sum, { incoming }) => sum + incoming.body.length, 0);
  return messages.length >= limit || bytes >= BATCH_BYTES;
}

function storedMessageOf({ key, version, orderKey, sequence, body, envelope, taken }: TakenRow): StoredMessage {
  return { key, version, orderKey, sequence, incoming: messageFrom(envelope, body ?? Buffer.alloc(0), taken) };
}

type Taken = Pick<StoredMessage, 'key' | 'version'>;

/** For messages that this worker has taken, and that wait for something outside a transaction. */
export async function renewStored(db: Database, type: string, taken: readonly Taken[]): Promise<void> {
  await setDue(db, type, taken, LEASE_END);
}

/** Ends the leases of messages that this worker will not run. They go first among those that are due, in this order. */
export async function releaseStored(db: Database, type: string, taken: readonly Taken[]): Promise<void> {
  const earliest = `(select min(due_at) from ${db.schema}.message_records where type = $1 and stored)`;
  await setDue(db, type, taken, `least(now(), ${earliest}) - (cardinality($2) + 1) * ${MICROSECOND}`);
}

/**
 * Makes them due a microsecond apart, from the time that the SQL gives, and returns their keys. One that has changed
 * hands is left alone.
 * @param also further assignments, each with a comma after it
 */
async function setDue(db: Database, type: string, taken: readonly Taken[], time: string, also = ''): Promise<string[]> {
  const records = `${db.schema}.message_records`;
  const { rows } = await db.query<{ key: string }>(
    `with held as materialized (
       select r.ctid as address, place from unnest($2::text[], $3::int[]) with ordinality given (key, version, place)
       join ${records} r on r.type = $1 and r.key = given.key and r.version = given.version
       where stored and due_at is not null for update of r skip locked)
     update ${records} set ${also} due_at = ${time} + place * ${MICROSECOND} from held
     where ctid = any (array(select address from held)) and ctid = address returning key`,
    [type, taken.map(({ key }) => key), taken.map(({ version }) => version)],
  );
  return rows.map(({ key }) => key);
}

const GRACE = "interval '5 s'";

/** The broker should have brought it back by now, though it may round a delay up by a third. */
const IS_OVERDUE = `status = 'retrying' and not stored and due_at < now() - ${GRACE}
  and due_at + (due_at - updated_at) / 3 < now() - ${GRACE}`;

/** Those of the types that have a retry which the broker has not brought back. */
export async function typesWithOverdue(db: Queryable, types: readonly string[]): Promise<string[]> {
  const { rows } = await db.query<{ type: string }>(
    `select wanted as type from unnest($1::text[]) wanted
     where exists (select from ${db.schema}.message_records where type = wanted and ${IS_OVERDUE} offset 0)`,
    [types],
  );
  return rows.map(({ type }) => type);
}

/** Has them run from Postgres, which keeps their bodies. The broker's copy, if it ever comes, is then a duplicate. */
export async function storeOverdue(db: Queryable, types: readonly string[]): Promise<number> {
  const { rowCount } = await db.query(
    `update ${db.schema}.message_records set stored = true, version = version + 1 where (type, key) in (
       select type, key from ${db.schema}.message_records
       where type = any ($1) and ${IS_OVERDUE} and body is not null for update skip locked)`,
    [types],
  );
  return rowCount;
}

/** For `rowgate test`, which has no delays: lets a message run again at once. Gives its place, if it is stored. */
export async function skipDelay(
  db: Database,
  type: string,
  key: string,
): Promise<Omit<StoredMessage, 'incoming'> | undefined> {
  const { rows } = await db.query<Omit<StoredMessage, 'incoming'> & { stored: boolean }>(
    `update ${db.schema}.message_records set due_at = case when stored then due_at end where type = $1 and key = $2
     returning key, version, order_key as "orderKey", sequence::text, stored`,
    [type, key],
  );
  return rows.find(({ stored }) => stored);
}
