import type { Config } from '../../definition/config.js';
import { errorText } from '../../errors/error-text.js';
import type { Database } from '../../postgres/database.js';
import { withLease } from '../../store/lease.js';
import { type OutboxRow, oldestInOutbox, removeFromOutbox, setAsideInOutbox } from '../../store/outbox.js';
import type { PollResult } from '../../store/poll.js';
import { fieldsOf } from '../../transports/header-fields.js';
import { DestinationRefused, type OutgoingMessage, Unpublishable } from '../../transports/transport.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { groupBy } from '../../util/group-by.js';
import { Health } from '../../util/health.js';
import { addressed } from '../consuming/queues.js';
import type { WorkerContext } from '../context.js';

/** The backoff for a destination that has refused its messages. */
const REST_MS = 1000;
/** The backoff for one message that the broker will not take. */
const SET_ASIDE_MS = 10 * 60_000;

/** Sends what committed transactions have published. */
export class OutboxRelay {
  readonly health: Health;
  private readonly task = new CoalescedTask(() => this.work());
  /** The destinations that refuse their messages. They hold up nothing else, so the worker stays ready. */
  private readonly refusing = new Map<string, { readonly reason: string; readonly triedAt: number }>();

  constructor(
    private readonly context: WorkerContext,
    private readonly config: Config,
  ) {
    this.health = new Health('The outbox', context.log);
  }

  wake(): void {
    if (!this.health.isFailing) this.task.request();
  }

  onPoll(polled: PollResult): void {
    if (polled.hasOutbox) this.task.request();
    else this.health.clear();
  }

  /** What is left stays in the outbox for the next worker. */
  stop(): Promise<void> {
    return this.task.stop();
  }

  private noteTried(destination: string, reason: string | undefined): void {
    const { log } = this.context;
    const hasChanged = reason !== this.refusing.get(destination)?.reason;

    if (reason === undefined) this.refusing.delete(destination);
    else this.refusing.set(destination, { reason, triedAt: performance.now() });

    if (!hasChanged) return;
    if (reason === undefined) log.info(JSON.parse(destination), 'A destination takes its messages again');
    else
      log.error({ ...JSON.parse(destination), reason }, 'A destination refuses its messages, which wait in the outbox');
  }

  private async work(): Promise<void> {
    const { db, transport, log } = this.context;

    try {
      const sent = await relayOutbox(db, {
        publish: async (messages) => transport.publish(messages.map((message) => addressed(this.config, message))),
        resting: [...this.refusing]
          .filter(([, { triedAt }]) => performance.now() - triedAt < REST_MS)
          .map(([destination]) => destination),
        onTried: (destination, refusal) => this.noteTried(destination, refusal?.message),
        onSetAside: (position, reason) =>
          log.error({ position, reason }, 'A message in the outbox cannot be published'),
      });
      this.health.clear();
      if (sent > 0) this.task.request();
    } catch (error) {
      this.health.report(errorText(error));
    }
  }
}

/** A call ends after this long even if there is more to send, so that a worker can stop. */
const CALL_MS = 1000;

export interface Outlet {
  publish(messages: OutgoingMessage[]): Promise<void>;
  /** Destinations to leave out this time, as JSON. */
  readonly resting?: readonly string[];
  /** The destination, as JSON, has taken its messages, or has refused them and they stay. */
  onTried?(destination: string, refusal: DestinationRefused | undefined): void;
  /** The broker will not take this message. It stays in the outbox, to be tried again. */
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
      await setAsideInOutbox(db, position, refusal.message, SET_ASIDE_MS);
      outlet.onSetAside?.(position, refusal.message);
    } else return { sent, refusal };
  }
  return { sent };
}
