import type { Database } from '../../postgres/database.js';
import { limitIdleTime } from '../../postgres/idle-limit.js';
import { suffixed } from '../../store/messages/record-key.js';
import { type TicketedRecord, Tickets } from '../../store/messages/tickets.js';
import { brokerReason } from '../../transports/settling-delivery.js';
import type { Delivery, Result } from '../../transports/transport.js';
import type { Job } from './job.js';

/** The job of a message that waits in Postgres is delayed for good, and `reportResults` finishes it. */
const PARKED_MS = 100 * 365 * 24 * 3_600_000;
const REPORTED_AT_ONCE = 500;
/** Further jobs with a dead letter's id fail too, and stay failed when it is replayed. */
const MOST_FAILED_JOBS = 100;

const DISCARDED = 'Its dead letter has been discarded.';
const MENDED = 'A row of its dead letter has been mended, and a retry would undo that. Recycle the row in Rowgate.';
const OTHER_BODY =
  'A dead letter has the same id and another body, and a retry cannot change that body. Edit the dead letter in Rowgate.';

/** A delivery with a ticket, whose message has a record and has not just been applied. */
export interface Recorded {
  readonly delivery: Delivery;
  readonly job: Job;
  /** It may have become a dead letter in this delivery, which is then no reason to replay it. */
  readonly hasJustDied: boolean;
}

/**
 * Settles deliveries as their records stand, for a broker whose producers see the result: only an applied message is
 * acknowledged. The others leave their tickets on the records, and a retry by the producer replays a dead letter.
 */
export async function settleFromRecords(db: Database, type: string, recorded: readonly Recorded[]): Promise<void> {
  if (recorded.length === 0) return;
  const tickets = new Tickets(type);
  let mended: ReadonlySet<string>;

  const settlers = await db.transaction(async (transaction) => {
    const found = await tickets.lock(
      transaction,
      recorded.flatMap(({ job }) => [job.key, conflictKeyOf(job)]),
    );
    const byKey = new Map(found.map((record) => [record.key, record]));
    const added: { key: string; ticket: string }[] = [];
    const replayed = new Set<string>();

    const settlers = recorded.map(({ delivery, job, hasJustDied }) => {
      const record = byKey.get(conflictKeyOf(job)) ?? byKey.get(job.key);
      if (!record || record.status === 'succeeded') return () => delivery.ack();
      if (record.status === 'discarded') return () => delivery.dead(DISCARDED);

      const ticket = delivery.ticket as string;
      const isKnown = record.tickets.includes(ticket);
      const isNewLetter = !isKnown && (hasJustDied || record.key === conflictKeyOf(job));
      const isReplay = delivery.retried && !isNewLetter;
      const fails = record.status === 'dead' && !(isReplay && record.bodyHash === job.bodyHash);

      if (!isKnown && !(fails && record.tickets.length >= MOST_FAILED_JOBS)) added.push({ key: record.key, ticket });
      if (fails) return () => delivery.dead(isReplay ? OTHER_BODY : (record.reason ?? ''));

      if (record.status === 'dead') replayed.add(record.key);
      return () => (mended.has(record.key) ? delivery.dead(MENDED) : delivery.retry(PARKED_MS, job.mark));
    });

    await tickets.add(transaction, added);
    mended = new Set(await tickets.replay(transaction, [...replayed]));
    return settlers;
  });

  for (const settle of settlers) settle();
}

/**
 * Tells the broker of the messages that have ended in Postgres. `report` gives the tickets that it must be told of again.
 * The records stay locked meanwhile, so that no replay comes between reading a failure and reporting it.
 */
export async function reportResults(
  db: Database,
  type: string,
  report: (results: readonly Result[]) => Promise<readonly string[]>,
  signal: AbortSignal,
): Promise<void> {
  const tickets = new Tickets(type);

  for (let afterKey: string | undefined = ''; afterKey !== undefined && !signal.aborted; ) {
    const from: string = afterKey;

    afterKey = await db.transaction(async (transaction) => {
      await limitIdleTime(transaction);
      const records = await tickets.lockUnreported(transaction, from, REPORTED_AT_ONCE);
      const results = records.flatMap((record) =>
        record.tickets.map((ticket) => ({ ticket, failure: failureReasonOf(record) })),
      );

      const again = new Set(await report(results));
      const done = records.filter((record) => !record.tickets.some((ticket) => again.has(ticket)));
      await tickets.markReported(
        transaction,
        done.map(({ key }) => key),
      );
      return records[REPORTED_AT_ONCE - 1]?.key;
    });
  }
}

function failureReasonOf({ status, reason }: TicketedRecord): string | undefined {
  if (status === 'succeeded') return undefined;
  return status === 'discarded' ? DISCARDED : brokerReason(reason ?? '');
}

/** The key of the dead letter that a job becomes if its id has come before with another body. */
function conflictKeyOf({ key, bodyHash }: Job): string {
  return suffixed(key, bodyHash);
}
