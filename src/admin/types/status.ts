import { withDeliveryTypes } from '../../definition/delivery-types.js';
import { withWorkflowTypes } from '../../definition/workflow/receivers.js';
import { errorText } from '../../errors/error-text.js';
import { type RecordedStatus, recordedStatus } from '../../store/messages/counts.js';
import { countOutbox } from '../../store/outbox.js';
import { within } from '../../util/within.js';
import type { Installation } from '../installation.js';
import { listWorkers } from './activity.js';

export interface TypeStatus extends RecordedStatus {
  /** Null for a type that only the database knows, and for a connection's deliveries. */
  readonly queue: string | null;
  /** Messages in the queue, whichever of its types they are for. Null if the broker could not tell. */
  readonly queued: number | null;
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

  const recorded = await recordedStatus(
    db,
    withDeliveryTypes(config).types.map(({ name }) => name),
  );
  const outbox = await countOutbox(db);
  const { depths, brokerProblem } = await askBroker(installation, new Set(queues.values()));

  const types = recorded.map((row) => {
    const queue = queues.get(row.type) ?? null;
    return { ...row, queue, queued: depths.get(queue) ?? null };
  });

  const { workers } = await listWorkers(installation);
  const workerProblems = [...new Set(workers.flatMap(({ isSilent, problems }) => (isSilent ? [] : problems)))];
  return { types, outbox, brokerProblem, workerProblems };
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
