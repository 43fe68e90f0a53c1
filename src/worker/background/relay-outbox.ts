import type { Database } from '../../postgres/database.js';
import { withLease } from '../../store/lease.js';
import type { OutboxRow } from '../../store/outbox.js';
import { oldestInOutbox, removeFromOutbox, setAsideInOutbox } from '../../store/outbox.js';
import { DestinationRefused, Unpublishable } from '../../transports/broker-error.js';
import { fieldsOf } from '../../transports/header-fields.js';
import type { OutgoingMessage } from '../../transports/transport.js';
import { groupBy } from '../../util/group-by.js';

/** A call ends after this long even if there is more to send, so that a worker can stop. */
const CALL_MS = 1000;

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
      const rows = await oldestInOutbox(db, leftOut);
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

/** After a refusal it starts again from one message, to find out whether that one or the destination is at fault. */
async function send(db: Database, outlet: Outlet, rows: OutboxRow[]): Promise<{ sent: number; refusal?: unknown }> {
  let sent = 0;

  for (let size = rows.length; rows.length > 0; ) {
    const some = rows.slice(0, size);
    const refusal = await outlet
      .publish(some.map((row) => ({ ...row, contentType: 'application/json', headers: fieldsOf(row.headers) })))
      .catch((error: unknown) => error);

    if (!refusal) {
      await removeFromOutbox(db, some);
      sent += rows.splice(0, size).length;
      size *= 2;
    } else if (some.length > 1) size = 1;
    else if (refusal instanceof Unpublishable) {
      const { position } = rows.shift() as OutboxRow;
      await setAsideInOutbox(db, position, refusal.message);
      outlet.onSetAside?.(position, refusal.message);
    } else return { sent, refusal };
  }
  return { sent };
}
