import { errorText } from '../../errors/error-text.js';
import { purgeExpired, type Retained } from '../../store/retention.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import type { WorkerContext } from '../context.js';

const LONGEST_PAUSE_MS = 30_000;

/** Applies the retention now and then. A failure makes no worker unready, since messages still move. */
export class Housekeeping {
  private readonly task = new CoalescedTask(() => this.work());
  private readonly stopping = new AbortController();
  private readonly pauseMs: number;

  constructor(
    private readonly context: WorkerContext,
    private readonly types: readonly Retained[],
  ) {
    this.pauseMs = Math.min(
      LONGEST_PAUSE_MS,
      ...types.map(({ retentionMs, keepBodyMs }) => (keepBodyMs || retentionMs) / 2),
    );
  }

  /** Called after each poll that Postgres has answered. */
  onPoll(): void {
    this.task.requestIfRested(this.pauseMs);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.task.idle();
  }

  private async work(): Promise<void> {
    const { db, log } = this.context;

    try {
      const purged = await purgeExpired(db, this.types, this.stopping.signal);
      if (purged > 0) log.debug({ purged }, 'Purged what is past its retention');
    } catch (error) {
      log.warn({ reason: errorText(error) }, 'What is past its retention could not be purged');
    }
  }
}
