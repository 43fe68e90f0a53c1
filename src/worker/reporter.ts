import { reportResults } from '../jobs/job-results.js';
import type { Result } from '../transports/transport.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import type { News } from './poll.js';
import type { Queue } from './queues.js';
import { discreetErrorText, Trouble } from './trouble.js';

/** Completes or fails the broker's jobs whose messages have ended in Postgres. */
export class Reporter {
  readonly trouble: Trouble;
  private readonly chore = new Chore(() => this.work());
  private readonly stopping = new AbortController();
  private types: ReadonlySet<string> = new Set();

  constructor(
    private readonly queues: readonly Queue[],
    private readonly context: WorkerContext,
  ) {
    this.trouble = new Trouble('Reporting results to the broker', context.log);
  }

  hear(news: News): void {
    this.types = news.unreported;
    if (this.types.size > 0) this.chore.request();
    else this.trouble.clear();
  }

  /** What is left stays on record for the next worker. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await this.chore.idle();
  }

  private async work(): Promise<void> {
    const { db, transport } = this.context;

    try {
      for (const queue of this.queues) {
        // After a move to another broker, the tickets are only cleared.
        const report = async (results: readonly Result[]) => (await transport.report?.(queue.name, results)) ?? [];

        for (const type of [queue.strayType, ...queue.types.map(({ name }) => name)]) {
          if (this.types.has(type)) await reportResults(db, type, report, this.stopping.signal);
        }
      }
      this.trouble.clear();
    } catch (error) {
      this.trouble.report(discreetErrorText(error));
    }
  }
}
