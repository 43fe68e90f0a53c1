import { randomUUID } from 'node:crypto';
import type { Database } from '../../postgres/database.js';
import { type ActivityTally, type Hold, purgeWorkers, removeWorker, reportWorker } from '../../store/workers.js';
import type { Meter, StatusCounts } from '../../telemetry/meter.js';
import type { Queue } from '../consuming/queues.js';

export const HEARTBEAT_MS = 5000;

const TIDY_EVERY_BEATS = 120;

/** Tells Postgres that this worker is alive and what it has handled, with one statement every few seconds. */
export class Heartbeat {
  private readonly id = randomUUID();
  private readonly startedAt = new Date();
  private readonly reported = new Map<string, StatusCounts>();
  private reportedAt = performance.now();
  private beats = 0;
  private lastState: string | undefined;
  private beating: Promise<void> | undefined;

  constructor(
    private readonly db: Database,
    private readonly typeNames: readonly string[],
    private readonly meters: ReadonlyMap<string, Meter>,
    private readonly queues: readonly Queue[],
  ) {}

  /** Joins the list of workers, from which the others learn that it may accept what they do not. */
  start(): Promise<void> {
    return this.report(['Starting']);
  }

  /** Reports if it is time to, or if the problems or the held messages have changed. The figures are for display, so a report that fails is dropped. */
  beat(problems: readonly string[], holds: readonly Hold[]): void {
    const state = [...problems, ...holds.map(({ messages }) => messages)].join();
    const isDue = state !== this.lastState || performance.now() - this.reportedAt >= HEARTBEAT_MS;
    if (!isDue || this.beating) return;

    this.lastState = state;
    this.beating = this.report(problems, holds)
      .catch(() => {})
      .finally(() => {
        this.beating = undefined;
      });
  }

  /** Hands in the last figures, and leaves the list of workers. */
  async stop(): Promise<void> {
    await this.beating;
    await this.report([]);
    await removeWorker(this.db, this.id);
  }

  /** What the meters have counted since the last report. */
  private takeTallies(): ActivityTally[] {
    return [...this.meters].flatMap(([type, { statuses }]) => {
      const last = this.reported.get(type);
      const since = (status: keyof StatusCounts) => statuses[status] - (last?.[status] ?? 0);
      const tally = { type, succeeded: since('succeeded'), retry: since('retry'), dead: since('dead') };

      this.reported.set(type, { ...statuses });
      return tally.succeeded + tally.retry + tally.dead > 0 ? [tally] : [];
    });
  }

  private async report(problems: readonly string[], holds: readonly Hold[] = []): Promise<void> {
    const seconds = Math.max(performance.now() - this.reportedAt, 1) / 1000;
    const tallies = this.takeTallies();
    const rates = new Map(this.typeNames.map((type) => [type, 0]));
    for (const { type, succeeded, retry, dead } of tallies) rates.set(type, (succeeded + retry + dead) / seconds);

    this.reportedAt = performance.now();
    const { db, id, startedAt } = this;
    const routings = Object.fromEntries(this.queues.map(({ name, routing }) => [name, routing]));

    await reportWorker(db, { id, startedAt, tallies, rates: Object.fromEntries(rates), problems, holds, routings });
    if (this.beats++ % TIDY_EVERY_BEATS === 0) await purgeWorkers(db);
  }
}
