import type { MessageType } from '../../definition/message-type.js';
import { deadRecord, waitingRecord } from '../../origins/messages/admission.js';
import { type Incoming, type Job, prepareJob, refusedJob } from '../../origins/messages/job.js';
import { admissionFor } from '../../origins/messages/store-jobs.js';
import type { Connection } from '../../postgres/connection.js';
import { messageFrom } from '../../store/messages/envelope.js';
import type { Handover, Handovers } from '../../store/messages/handovers.js';
import type { RecordChange } from '../../store/messages/records.js';
import { removeMoved } from '../../store/messages/states.js';
import { BATCH_BYTES } from '../../store/messages/stored.js';
import { Tickets } from '../../store/messages/tickets.js';
import { Unacknowledged } from '../../store/unacknowledged.js';
import type { WorkerContext } from '../context.js';
import type { Queue } from './queues.js';
import { route } from './route.js';

/** A message that leaves the handovers for a record of another type. */
interface Move {
  readonly from: Handover;
  readonly job: Job;
  readonly record: (job: Job) => RecordChange;
}

export interface Routed {
  readonly taken: number;
  readonly dead: number;
  readonly ignored: number;
}

/** The job of a message from Postgres that a type has now accepted. It keeps its key, by which a copy is known. */
export function acceptedJob(type: MessageType, incoming: Incoming, key: string): Job {
  const job = prepareJob(type, incoming);
  return job.idFrom === 'formula' ? job : withKey(job, key);
}

function withKey(job: Job, key: string): Job {
  return { ...job, key, brokerKey: key, idFrom: job.id === null ? 'mark' : job.idFrom };
}

/**
 * Routes a batch of the messages that wait for a worker to accept them. One that every live worker's routing has
 * declined is ignored or a dead letter, as it would have been at once.
 */
export function routeHandovers({ db, batchSize }: WorkerContext, queue: Queue, handovers: Handovers): Promise<Routed> {
  return db.transaction(async (transaction) => {
    const others = await handovers.otherRoutings(transaction);
    const taken = await handovers.lock(transaction, others, { count: batchSize, bytes: BATCH_BYTES });

    const moves = new Map<string, Move[]>(
      [...queue.types.map(({ name }) => name), queue.unroutedType].map((name) => [name, []]),
    );
    const declined = new Set<string>();
    const routed = { taken: taken.length, dead: 0, ignored: 0 };

    for (const from of taken) {
      const incoming = messageFrom(from.envelope, from.body);
      const found = route(queue.types, incoming);
      const moveToUnrouted = (record: Move['record']) =>
        moves.get(queue.unroutedType)?.push({ from, job: withKey(refusedJob(incoming, ''), from.key), record });

      if (found.kind === 'accepted') {
        const job = acceptedJob(found.type, incoming, from.key);
        moves.get(found.type.name)?.push({ from, job, record: waitingRecord });
      } else if (others.some((routing) => !from.declinedBy.includes(routing))) {
        declined.add(from.key);
      } else if (found.kind === 'unaccepted' && queue.ignoresUnaccepted) {
        routed.ignored++;
        // Its BullMQ job waits to hear of a result.
        if (from.hasTickets) moveToUnrouted(ignoredRecord);
      } else {
        routed.dead++;
        moveToUnrouted((job) => deadRecord(job, found.reason));
      }
    }

    const gone = new Set(taken.map(({ key }) => key).filter((key) => !declined.has(key)));
    for (const [type, group] of moves) {
      await move(transaction, handovers.type, type, group);
      // If a type has the queue's name, unrouted dead letters and handovers share one type. The record then stays.
      if (type === handovers.type) for (const { from } of group) gone.delete(from.key);
    }
    await handovers.decline(transaction, [...declined]);
    await removeMoved(transaction, { type: handovers.type, keys: [...gone] });
    return routed;
  });
}

function ignoredRecord({ key, bodyHash }: Job): RecordChange {
  return { key, bodyHash, status: 'succeeded', attempts: 0, reached: 0, stored: false };
}

async function move(transaction: Connection, fromType: string, type: string, moves: readonly Move[]): Promise<void> {
  if (moves.length === 0) return;

  const records = new Map(moves.map(({ job, record }) => [job, record(job)]));
  await admissionFor(transaction.schema, type).store(
    transaction,
    [...records.keys()],
    (job) => records.get(job) as RecordChange,
  );
  if (type === fromType) return;

  const tickets = new Tickets(fromType);
  const ticketed = moves.filter(({ from }) => from.hasTickets);
  const keys = moves.map(({ job }) => job.key);
  await Promise.all([
    new Unacknowledged(transaction.schema, type).takeOver(transaction, keys),
    ...ticketed.map(({ from, job }) => tickets.pass(transaction, from.key, { type, key: job.key })),
  ]);
}
