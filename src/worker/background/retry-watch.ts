import { storeOverdue, typesWithOverdue } from '../../store/messages/stored.js';
import type { Intake } from '../consuming/intake.js';
import type { WorkerContext } from '../context.js';
import { type BackgroundWork, periodic } from './background-work.js';

const CHECK_EVERY_MS = 3000;
/** A type that keeps a message waiting for this long has a backlog in the worker. */
const BEHIND_MS = 1000;

/** Takes over the retries that a broker has lost or holds back, as RabbitMQ can for minutes after a crash. */
export function retryWatch(intakes: readonly Intake[], context: WorkerContext): BackgroundWork {
  // A server that cannot be asked is reported by the part that needs it.
  return periodic(CHECK_EVERY_MS, () => takeOverdue(intakes, context).catch(() => {}));
}

async function takeOverdue(intakes: readonly Intake[], { db, transport, log }: WorkerContext): Promise<void> {
  const namesOf = ({ queue }: Intake): string[] => queue.types.map(({ name }) => name);
  const late = await typesWithOverdue(db, intakes.flatMap(namesOf));

  for (const intake of intakes) {
    const { queue } = intake;
    // Behind a backlog, in this worker or in the broker, a retry is late only because others come first.
    const types = namesOf(intake).filter((name) => late.includes(name) && intake.heldMs(name) < BEHIND_MS);
    if (types.length === 0 || (await transport.count(queue.name, 'waiting')) > 0) continue;

    const count = await storeOverdue(db, types);
    if (count > 0)
      log.warn({ queue: queue.name, count }, 'Retries that the broker has not brought back run from Postgres');
  }
}
