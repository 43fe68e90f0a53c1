import type { Database, Queryable } from '../postgres/database.js';
import type { OutgoingMessage } from '../transports/transport.js';
import { stringifyForJsonb } from '../values/json.js';
import type { ValueObject } from '../values/value.js';

const RELAY_SIZE = 1000;

/** The messages leave if and only if the transaction commits. */
export async function addToOutbox(
  transaction: Queryable,
  schema: string,
  messages: readonly (OutgoingMessage & { readonly headers: ValueObject })[],
): Promise<void> {
  if (messages.length === 0) return;

  await transaction.query(
    `insert into ${schema}.outbox (destination, id, name, body, headers)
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

/**
 * Publishes the oldest messages of each destination, and gives their number. One destination that refuses holds up no
 * other: its messages stay, and its error is thrown once the rest have left.
 */
export async function relayOutbox(
  db: Database,
  publish: (messages: OutgoingMessage[]) => Promise<void>,
): Promise<number> {
  const refused: string[] = [];
  let failure: unknown;

  for (;;) {
    const { rows } = await db.query<OutgoingMessage & { position: string }>(
      `select position, destination, id, name, body, headers, 'application/json' as "contentType"
       from ${db.schema}.outbox where destination <> all ($1::jsonb[]) order by position limit ${RELAY_SIZE}`,
      [refused],
    );

    const byDestination = new Map<string, typeof rows>();
    for (const row of rows) {
      const destination = JSON.stringify(row.destination);
      if (!byDestination.get(destination)?.push(row)) byDestination.set(destination, [row]);
    }

    let sent = 0;
    for (const [destination, messages] of byDestination) {
      try {
        await publish(messages);
      } catch (error) {
        failure ??= error;
        refused.push(destination);
        continue;
      }

      const positions = messages.map(({ position }) => position);
      await db.query(`delete from ${db.schema}.outbox where position = any ($1)`, [positions]);
      sent += messages.length;
    }

    if (failure === undefined) return sent;
    if (rows.length === 0) throw failure;
  }
}
