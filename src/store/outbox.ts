import type { StepPublication } from '../engine/row-run.js';
import type { Queryable } from '../postgres/database.js';
import type { OutgoingMessage } from '../transports/transport.js';
import { stringifyForJsonb, stringifyJson } from '../values/json/json.js';
import type { ValueObject } from '../values/value.js';

export function outgoingOf({ step, id, body, headers }: StepPublication) {
  return { destination: step.destination, id, name: step.type, body: Buffer.from(stringifyJson(body)), headers };
}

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
