import { hash, randomUUID } from 'node:crypto';
import { deliveryTypeName } from '../definition/connection.js';
import type { StepPublication } from '../engine/row-run.js';
import type { Database, Queryable } from '../postgres/database.js';
import type { OutgoingMessage } from '../transports/transport.js';
import { groupBy } from '../util/group-by.js';
import { parseJson, stringifyForJsonb, stringifyJson } from '../values/json/json.js';
import type { ValueObject } from '../values/value.js';
import { envelopeText, messageFrom } from './messages/envelope.js';
import { keyFor } from './messages/record-key.js';
import { type RecordChange, Records } from './messages/records.js';

const ROUND_SIZE = 1000;
const ROUND_BYTES = 16 * 1024 * 1024;

type NewOutboxRow = OutgoingMessage & { readonly headers: ValueObject };
export type OutboxRow = NewOutboxRow & { readonly position: string };

/** They leave if and only if the transaction commits. Those for a connection wait as messages of its delivery type. */
export async function addPublications(transaction: Queryable, publications: readonly StepPublication[]): Promise<void> {
  if (publications.length === 0) return;

  const outgoing: NewOutboxRow[] = [];
  const deliveries: (RecordChange & { readonly type: string })[] = [];

  for (const { step, id, headers, path: routingKey = null, ...publication } of publications) {
    const { destination, type: name } = step;
    const body = Buffer.from(stringifyJson(publication.body));

    if ('connection' in destination) {
      const message = messageFrom({ id, name, routingKey, headers, contentType: 'application/json' }, body);
      deliveries.push({
        type: deliveryTypeName(destination.connection),
        // Two with one id are both sent, as they would be to a queue.
        key: keyFor(id, randomUUID()),
        status: 'waiting',
        attempts: 0,
        reached: 0,
        stored: true,
        dueInMs: 0,
        body,
        bodyHash: hash('sha256', body).slice(0, 32),
        envelope: envelopeText(message),
      });
    } else outgoing.push({ destination, id, name, body, headers });
  }

  await Promise.all([
    addToOutbox(transaction, outgoing),
    ...[...groupBy(deliveries, ({ type }) => type)].map(([type, some]) =>
      new Records(transaction.schema, type).write(transaction, some),
    ),
  ]);
}

export async function addToOutbox(transaction: Queryable, messages: readonly NewOutboxRow[]): Promise<void> {
  if (messages.length === 0) return;

  await transaction.query(
    `insert into ${transaction.schema}.outbox (destination, id, name, body, headers)
     select * from unnest($1::jsonb[], $2::text[], $3::text[], $4::bytea[], $5::jsonb[])`,
    [
      messages.map(({ destination }) => JSON.stringify(destination)),
      messages.map(({ id }) => id),
      messages.map(({ name }) => name),
      messages.map(({ body }) => body),
      messages.map(({ headers }) => stringifyForJsonb(headers)),
    ],
  );
}

/** @param exceptFor destinations, as JSON */
export async function oldestInOutbox(db: Database, exceptFor: readonly string[] = []): Promise<OutboxRow[]> {
  const { rows } = await db.query<Omit<OutboxRow, 'headers'> & { headers: string }>(
    `select position, destination, id, name, body, headers::text from (
       select *, sum(octet_length(body)) over (order by position) - octet_length(body) as bytes_before from (
         select * from ${db.schema}.outbox where destination <> all ($1::jsonb[]) and (due_at is null or due_at <= now())
         order by position limit ${ROUND_SIZE}) due) counted
     where bytes_before < ${ROUND_BYTES} order by position`,
    [exceptFor],
  );
  // pg's own parser would round a 64-bit number.
  return rows.map((row) => ({ ...row, headers: parseJson(row.headers) as ValueObject }));
}

export async function removeFromOutbox(db: Database, rows: readonly OutboxRow[]): Promise<void> {
  await db.query(`delete from ${db.schema}.outbox where position = any ($1)`, [rows.map((row) => row.position)]);
}

export async function setAsideInOutbox(db: Database, position: string, reason: string, ms: number): Promise<void> {
  await db.query(
    `update ${db.schema}.outbox set refusal = $2, due_at = now() + $3 * interval '1 ms' where position = $1`,
    [position, reason, ms],
  );
}

export async function countOutbox(db: Database): Promise<number> {
  const { rows } = await db.query<{ count: string }>(`select count(*) from ${db.schema}.outbox`);
  return Number(rows[0]?.count);
}
