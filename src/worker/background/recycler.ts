import type { Logger } from 'pino';
import type { MessageType } from '../../definition/message-type.js';
import { recycle } from '../../origins/rejected/recycle.js';
import type { Database } from '../../postgres/database.js';
import { claimRecycling } from '../../store/recyclings.js';
import { CoalescedTask } from '../../util/coalesced-task.js';

/** The longest that a worker waits before it looks again whether a type is due. */
const CHECK_EVERY_MS = 10_000;

/** Recycles the types that have `recycle.every`. Of all the workers, the first to find one due does it. */
export class Recycler {
  private readonly task = new CoalescedTask(() => this.recycleDue());
  private readonly stopping = new AbortController();
  private readonly nextLook = new Map<MessageType, number>();

  constructor(
    private readonly db: Database,
    private readonly log: Logger,
    types: readonly MessageType[],
  ) {
    for (const type of types) if (type.recycle?.everyMs !== undefined) this.nextLook.set(type, 0);
  }

  /** Call it whenever the database has answered. */
  onPoll(): void {
    if (this.nextLook.size > 0) this.task.request();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.task.idle();
  }

  private async recycleDue(): Promise<void> {
    const { signal } = this.stopping;

    for (const [type, lookAt] of this.nextLook) {
      if (signal.aborted || performance.now() < lookAt) continue;

      const everyMs = type.recycle?.everyMs as number;
      this.nextLook.set(type, performance.now() + Math.min(everyMs / 10, CHECK_EVERY_MS));

      try {
        if (!(await claimRecycling(this.db, type.name, everyMs))) continue;

        const { loaded, rejected } = await recycle(this.db, type, { signal });
        if (loaded + rejected > 0) this.log.info({ type: type.name, loaded, rejected }, 'Recycled rejected rows');
      } catch (error) {
        // The error's text may quote a row.
        const { name, code } = error as Error & { code?: string };
        this.log.warn({ type: type.name, error: name, code }, 'Could not recycle. "rowgate recycle" shows why');
      }
    }
  }
}
