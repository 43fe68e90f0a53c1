import { storeOverdue, typesWithOverdue } from '../../store/messages/stored.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import type { Intake } from '../consuming/intake.js';
import type { WorkerContext } from '../context.js';

const CHECK_EVERY_MS = 3000;
/** A type that keeps a message waiting for this long has a backlog in the worker. */
const BEHIND_MS = 1000;

/** Takes over the retries that a broker has lost or holds back, as RabbitMQ can for minutes after a crash. */
export class RetryWatch {
  // A server that cannot be asked is reported by the part that needs it.
  private readonly task = new CoalescedTask(() => this.check().catch(() => {}));

  constructor(
    private readonly intakes: readonly Intake[],
    private readonly context: WorkerContext,
  ) {}

  /** Called after each poll that Postgres has answered. */
  onPoll(): void {
    this.task.requestIfRested(CHECK_EVERY_MS);
  }

  private async check(): Promise<void> {
    const { db, transport, log } = this.context;
    const namesOf = ({ queue }: Intake): string[] => queue.types.map(({ name }) => name);
    const late = await typesWithOverdue(db, db.schema, this.intakes.flatMap(namesOf));

    for (const intake of this.intakes) {
      const { queue } = intake;
      // Behind a backlog, in this worker or in the broker, a retry is late only because others come first.
      const types = namesOf(intake).filter((name) => late.includes(name) && intake.heldMs(name) < BEHIND_MS);
      if (types.length === 0 || (await transport.count(queue.name, 'waiting')) > 0) continue;

      const count = await storeOverdue(db, db.schema, types);
      if (count > 0)
        log.warn({ queue: queue.name, count }, 'Retries that the broker has not brought back run from Postgres');
    }
  }
}
