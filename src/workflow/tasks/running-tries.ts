import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../../definition/workflow/workflow.js';
import type { Database } from '../../postgres/database.js';
import { ValueError } from '../../values/value.js';
import { cancelStatements, tagsWaitingFor, tagWithin } from '../sessions.js';
import type { SharedTransaction } from '../shared-transaction.js';

const CANCEL_AGAIN_MS = 200;
const LOCK_WATCH_MS = 500;

const WAITS_ON_SHARED =
  "The task waits for a lock that the workflow's transaction holds, and that transaction cannot end while it waits. " +
  'Let the task join the transaction, or commit it first with commitOnSuccess.';

/** The tries of a run that are under way, and the ways to stop them. */
export class RunningTries {
  private readonly byTag = new Map<string, AbortController>();

  constructor(
    private readonly db: Database,
    private readonly tag: string,
  ) {}

  /** Runs one try. If it is stopped, its statements are cancelled, and it fails with the reason. */
  async run<Result>(task: Task, work: (tag: string, signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const { slot, timeoutMs } = task;
    const tag = tagWithin(this.tag, slot);
    const controller = new AbortController();
    const { signal } = controller;

    const timeOut = () => controller.abort(new ValueError(`The task took more than ${timeoutMs} ms.`, '57014'));
    const timer = timeoutMs === undefined ? undefined : setTimeout(timeOut, timeoutMs);
    let cancelling: Promise<void> | undefined;
    signal.onabort = () => {
      cancelling = this.keepCancelling(tag);
    };

    this.byTag.set(tag, controller);
    try {
      return await work(tag, signal);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      clearTimeout(timer);
      this.byTag.delete(tag);
      await cancelling;
    }
  }

  stopAll(reason: unknown): void {
    for (const controller of this.byTag.values()) controller.abort(reason);
  }

  /**
   * Until the signal aborts, stops each try that is twice in a row seen waiting for the idle shared transaction.
   * Postgres sees no deadlock in that, because it does not know that the transaction waits for the try.
   */
  async watchForLockWaits(shared: SharedTransaction, signal: AbortSignal): Promise<void> {
    let waiting: readonly string[] = [];

    while (await sleep(LOCK_WATCH_MS, true, { signal }).catch(() => false)) {
      const [waited, pid] = [waiting, shared.idlePid];
      waiting = pid && this.byTag.size > 0 ? await tagsWaitingFor(this.db, this.tag, pid).catch(() => []) : [];
      const stuck = waiting.filter((tag) => waited.includes(tag));

      for (const [tag, controller] of this.byTag) {
        if (stuck.some((each) => each.startsWith(tag))) controller.abort(new ValueError(WAITS_ON_SHARED, '55P03'));
      }
    }
  }

  /** A cancellation that arrives between two statements is lost. */
  private async keepCancelling(tag: string): Promise<void> {
    while (this.byTag.has(tag) && !this.db.isSingle) {
      await cancelStatements(this.db, tag).catch(() => {});
      if (this.byTag.has(tag)) await sleep(CANCEL_AGAIN_MS);
    }
  }
}
