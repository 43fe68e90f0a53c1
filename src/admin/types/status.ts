import { withWorkflowTypes } from '../../definition/config.js';
import { deliveryTypesOf } from '../../definition/delivery-types.js';
import { errorText } from '../../errors/error-text.js';
import { type RecordedStatus, recordedStatus } from '../../store/messages/counts.js';
import { countOutbox } from '../../store/outbox.js';
import type { LiveWorker } from '../../store/workers.js';
import { within } from '../../util/within.js';
import type { Installation } from '../installation.js';
import { listWorkers } from './activity.js';

export interface TypeStatus extends RecordedStatus {
  /** Null for a type that only the database knows, and for a connection's deliveries. */
  readonly queue: string | null;
  /** It is what is published to a connection, which waits in Postgres. */
  readonly isDelivery: boolean;
  /** Its messages start the workflow of this name. */
  readonly isWorkflow: boolean;
  /**
   * Messages in the queue, whichever of its types they are for, and those that held types have taken from it.
   * Null if the broker could not tell.
   */
  readonly queued: number | null;
  /** Why none of its workers can run it. Null if one can, or if it has none. */
  readonly held: string | null;
}

export interface Status {
  readonly types: readonly TypeStatus[];
  readonly outbox: number;
  readonly brokerProblem: string | null;
  /** What keeps live workers from being ready, such as a type that is on hold. */
  readonly workerProblems: readonly string[];
}

const BROKER_MS = 5000;

export async function status(installation: Installation): Promise<Status> {
  const config = withWorkflowTypes(await installation.config());
  const db = await installation.database();
  const queues = new Map(config.types.map((type) => [type.name, type.queue]));

  const deliveries = deliveryTypesOf(config).map(({ name }) => name);
  const recorded = await recordedStatus(db, [...queues.keys(), ...deliveries]);
  const outbox = await countOutbox(db);
  const { depths, brokerProblem } = await askBroker(installation, new Set(queues.values()));

  const live = (await listWorkers(installation)).workers.filter(({ isSilent }) => !isSilent);

  for (const { type, messages } of live.flatMap(({ holds }) => holds)) {
    const queue = queues.get(type) ?? null;
    const depth = depths.get(queue);
    if (depth !== undefined) depths.set(queue, depth + messages);
  }

  const types = recorded.map((row) => {
    const queue = queues.get(row.type) ?? null;
    const isDelivery = deliveries.includes(row.type);
    return {
      ...row,
      queue,
      isDelivery,
      isWorkflow: config.workflows.some(({ name, isType }) => name === row.type && !isType),
      queued: isDelivery ? 0 : (depths.get(queue) ?? null),
      held: whyHeld(row.type, live),
    };
  });

  const workerProblems = [...new Set(live.flatMap(({ problems }) => problems))];
  return { types, outbox, brokerProblem, workerProblems };
}

function whyHeld(type: string, workers: readonly LiveWorker[]): string | null {
  const own = workers.filter(({ rates }) => Object.hasOwn(rates, type));
  const reasons = own.map(({ holds }) => holds.find((hold) => hold.type === type)?.reason);
  return reasons.includes(undefined) ? null : (reasons[0] ?? null);
}

/** An operator needs the status most when something is down. */
async function askBroker(installation: Installation, queues: ReadonlySet<string>) {
  const depths = new Map<string | null, number>();

  async function ask(): Promise<void> {
    const transport = await installation.transport();
    for (const queue of queues) depths.set(queue, await transport.count(queue, 'waiting'));
  }

  try {
    await within(BROKER_MS, ask());
    return { depths, brokerProblem: null };
  } catch (error) {
    return { depths, brokerProblem: errorText(error) };
  }
}
