import type { Database } from '../../postgres/database.js';
import { withLease } from '../../store/lease.js';
import { DestinationRefused, Unpublishable } from '../../transports/broker-error.js';
import { fieldsOf } from '../../transports/header-fields.js';
import type { OutgoingMessage } from '../../transports/transport.js';
import { groupBy } from '../../util/group-by.js';
import { parseJson } from '../../values/json/json.js';
import type { ValueObject } from '../../values/value.js';

const ROUND_SIZE = 1000;
const ROUND_BYTES = 16 * 1024 * 1024;
/** A call ends after this long even if there is more to send, so that a worker can stop. */
const CALL_MS = 1000;

type Row = OutgoingMessage & { readonly position: string };

export interface Outlet {
  publish(messages: OutgoingMessage[]): Promise<void>;
  /** Destinations to leave out this time, as JSON. */
  readonly resting?: readonly string[];
  /** The destination, as JSON, has taken its messages, or has refused them and they stay. */
  onTried?(destination: string, refusal: DestinationRefused | undefined): void;
  /** The broker will not take this message. It stays in the outbox, and is tried again every ten minutes. */
  onSetAside?(position: string, reason: string): void;
}

/**
 * Publishes the oldest messages, on one worker at a time so that they keep their order, and gives their number. One
 * destination that refuses holds up no other: its messages stay. Any other error is thrown once the rest have left.
 */
export async function relayOutbox(db: Database, outlet: Outlet): Promise<number> {
  const deadline = performance.now() + CALL_MS;
  const leftOut = [...(outlet.resting ?? [])];
  let failure: unknown;
  let sent = 0;

  await withLease(db, 'outbox', async (renew) => {
    do {
      const rows = await oldest(db, leftOut);
      if (rows.length === 0) return;

      for (const [destination, messages] of groupBy(rows, (row) => JSON.stringify(row.destination))) {
        const { refusal, ...result } = await send(db, outlet, messages);
        sent += result.sent;

        if (refusal) leftOut.push(destination);
        if (refusal === undefined || refusal instanceof DestinationRefused) outlet.onTried?.(destination, refusal);
        else failure ??= refusal;
      }
    } while ((performance.now() < deadline || sent === 0) && (await renew()));
  });

  if (failure) throw failure;
  return sent;
}

async function oldest(db: Database, exceptFor: readonly string[]): Promise<Row[]> {
  const { rows } = await db.query<Omit<Row, 'headers'> & { headers: string }>(
    `select position, destination, id, name, body, headers::text, 'application/json' as "contentType" from (
       select *, sum(octet_length(body)) over (order by position) - octet_length(body) as bytes_before from (
         select * from ${db.schema}.outbox where destination <> all ($1::jsonb[]) and (due_at is null or due_at <= now())
         order by position limit ${ROUND_SIZE}) due) counted
     where bytes_before < ${ROUND_BYTES} order by position`,
    [exceptFor],
  );
  // pg's own parser would round a 64-bit number.
  return rows.map((row) => ({ ...row, headers: fieldsOf(parseJson(row.headers) as ValueObject) }));
}

/** After a refusal it starts again from one message, to find out whether that one or the destination is at fault. */
async function send(db: Database, outlet: Outlet, rows: Row[]): Promise<{ sent: number; refusal?: unknown }> {
  let sent = 0;

  for (let size = rows.length; rows.length > 0; ) {
    const some = rows.slice(0, size);
    const refusal = await outlet.publish(some).catch((error: unknown) => error);

    if (!refusal) {
      await db.query(`delete from ${db.schema}.outbox where position = any ($1)`, [some.map((row) => row.position)]);
      sent += rows.splice(0, size).length;
      size *= 2;
    } else if (some.length > 1) size = 1;
    else if (refusal instanceof Unpublishable) await setAside(db, outlet, rows.shift() as Row, refusal.message);
    else return { sent, refusal };
  }
  return { sent };
}

async function setAside(db: Database, outlet: Outlet, { position }: Row, reason: string): Promise<void> {
  await db.query(
    `update ${db.schema}.outbox set refusal = $2, due_at = now() + interval '10 minutes' where position = $1`,
    [position, reason],
  );
  outlet.onSetAside?.(position, reason);
}
