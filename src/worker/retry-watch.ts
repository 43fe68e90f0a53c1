import { storeOverdue, typesWithOverdue } from '../jobs/overdue-retries.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import type { Intake } from './intake.js';

const LOOK_MS = 3000;
/** A type that keeps a message waiting for this long has a backlog in the worker. */
const BEHIND_MS = 1000;

/** Takes over the retries that a broker has lost or holds back, as RabbitMQ can for minutes after a crash. */
export class RetryWatch {
  // A server that cannot be asked is reported by the part that needs it.
  readonly #chore = new Chore(() => this.#look().catch(() => {}));

  constructor(
    private readonly intakes: readonly Intake[],
    private readonly context: WorkerContext,
  ) {}

  /** Called after each poll that Postgres has answered. */
  hear(): void {
    this.#chore.requestIfRested(LOOK_MS);
  }

  async #look(): Promise<void> {
    const { db, transport, log } = this.context;
    const namesOf = ({ queue }: Intake): string[] => queue.types.map(({ name }) => name);
    const late = await typesWithOverdue(db, db.schema, this.intakes.flatMap(namesOf));

    for (const intake of this.intakes) {
      const { queue } = intake;
      // Behind a backlog, in this worker or in the broker, a retry is only waiting its turn.
      const types = namesOf(intake).filter((name) => late.includes(name) && intake.heldMs(name) < BEHIND_MS);
      if (types.length === 0 || (await transport.count(queue.name, 'waiting')) > 0) continue;

      const count = await storeOverdue(db, db.schema, types);
      if (count > 0)
        log.warn({ queue: queue.name, count }, 'Retries that the broker has not brought back run from Postgres');
    }
  }
}
