import { reportResults } from '../../origins/messages/job-results.js';
import type { PollResult } from '../../store/poll.js';
import type { Result } from '../../transports/transport.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { Health } from '../../util/health.js';
import type { Queue } from '../consuming/queues.js';
import type { WorkerContext } from '../context.js';
import { discreetErrorText } from '../context.js';

/** Completes or fails the broker's jobs whose messages have ended in Postgres. */
export class ResultReporter {
  readonly health: Health;
  private readonly task = new CoalescedTask((signal) => this.work(signal));
  private types: ReadonlySet<string> = new Set();

  constructor(
    private readonly queues: readonly Queue[],
    private readonly context: WorkerContext,
  ) {
    this.health = new Health('Reporting results to the broker', context.log);
  }

  onPoll(polled: PollResult): void {
    this.types = polled.unreported;
    if (this.types.size > 0) this.task.request();
    else this.health.clear();
  }

  /** What is left stays on record for the next worker. */
  stop(): Promise<void> {
    return this.task.stop();
  }

  private async work(signal: AbortSignal): Promise<void> {
    const { db, transport } = this.context;

    try {
      for (const queue of this.queues) {
        // After a move to another broker, the tickets are only cleared.
        const report = async (results: readonly Result[]) => (await transport.report?.(queue.name, results)) ?? [];

        for (const type of [queue.unroutedType, ...queue.types.map(({ name }) => name)]) {
          if (this.types.has(type)) await reportResults(db, type, report, signal);
        }
      }
      this.health.clear();
    } catch (error) {
      this.health.report(discreetErrorText(error));
    }
  }
}
