import type { MessageType } from '../../definition/message-type.js';
import type { Database } from '../../postgres/database.js';
import { type Envelope, messageFrom } from '../../store/envelope.js';
import { LEASE_MS } from './attempt.js';
import { BATCH_BYTES } from './batch-bytes.js';
import { type Incoming, type Job, prepareJob } from './job.js';
import { pacedText } from './replay-rate.js';

/** A message taken from Postgres. It counts as redelivered if a worker has taken it before and not finished it. */
export interface StoredMessage {
  readonly incoming: Incoming;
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
 * Takes the stored messages that are due, oldest first, each with some of the line behind it. If this worker does not
 * run them soon, another will.
 */
export async function takeStored(db: Database, typeName: string, limit: number): Promise<StoredMessage[]> {
  const records = `${db.schema}.message_records`;
  const { rows } = await db.query<TakenRow>(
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
       set version = version + 1, taken = true, due_at = now() + interval '${LEASE_MS} ms' + place * interval '1 microsecond'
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

  return rows.map(({ key, version, orderKey, sequence, body, envelope, taken }) => ({
    key,
    version,
    orderKey,
    sequence,
    incoming: messageFrom(envelope, body ?? Buffer.alloc(0), taken),
  }));
}

/** One that is in a line stays in it, whatever the type's `key` now says. */
export function storedJob(type: MessageType, stored: StoredMessage, job = prepareJob(type, stored.incoming)): Job {
  return {
    ...job,
    key: stored.key,
    orderKey: stored.orderKey ?? job.orderKey,
    sequence: stored.sequence ?? undefined,
    storedVersion: stored.version,
  };
}
