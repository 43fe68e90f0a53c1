import { storeOverdue, typesWithOverdue } from '../jobs/overdue-retries.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import type { Queue } from './queues.js';

const LOOK_MS = 3000;

/** Takes over the retries that a broker has lost or holds back, as RabbitMQ can for minutes after a crash. */
export class RetryWatch {
  readonly #chore = new Chore(() => this.#work());
  #nextAt = 0;

  constructor(
    private readonly queues: readonly Queue[],
    private readonly context: WorkerContext,
  ) {}

  /** Called after each poll that Postgres has answered. */
  hear(): void {
    if (performance.now() < this.#nextAt) return;

    this.#nextAt = Number.POSITIVE_INFINITY;
    this.#chore.request();
  }

  async #work(): Promise<void> {
    // A server that cannot be asked is reported by the part that needs it.
    await this.#look().catch(() => {});
    this.#nextAt = performance.now() + LOOK_MS;
  }

  async #look(): Promise<void> {
    const { db, transport, log } = this.context;
    const namesOf = ({ types }: Queue): string[] => types.map(({ name }) => name);
    const late = await typesWithOverdue(db, db.schema, this.queues.flatMap(namesOf));

    for (const queue of this.queues) {
      const types = namesOf(queue).filter((name) => late.includes(name));
      // Behind a backlog, a retry is only waiting its turn.
      if (types.length === 0 || (await transport.depth(queue.name)).waiting > 0) continue;

      const count = await storeOverdue(db, db.schema, types);
      if (count > 0)
        log.warn({ queue: queue.name, count }, 'Retries that the broker has not brought back run from Postgres');
    }
  }
}
