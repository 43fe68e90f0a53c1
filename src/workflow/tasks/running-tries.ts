import { setTimeout as sleep } from 'node:timers/promises';
import type { Task } from '../../definition/workflow/workflow.js';
import type { Database } from '../../postgres/database.js';
import { ValueError } from '../../values/value.js';
import { cancelStatements, tagsWaitingFor, tagWithin } from '../transactions/sessions.js';

const CANCEL_AGAIN_MS = 200;

const WAITS_ON_SHARED =
  "The task waits for a lock that the workflow's transaction holds, and that transaction cannot end while it waits. " +
  'Let the task join the transaction, or commit it first with commitOnSuccess.';

/** The tries of a run that are under way, and the ways to stop them. */
export class RunningTries {
  private readonly byTag = new Map<string, AbortController>();
  /** Controllers that have not aborted serve again, since making one costs as much as a short statement. */
  private readonly spare: AbortController[] = [];
  private poisonDetector: readonly string[] = [];

  constructor(
    private readonly db: Database,
    private readonly tag: string,
  ) {}

  /** Runs one try. If it is stopped, its statements are cancelled, and it fails with the reason. */
  async run<Result>(task: Task, work: (tag: string, signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const { slot, timeoutMs } = task;
    const tag = tagWithin(this.tag, slot);
    const controller = this.spare.pop() ?? new AbortController();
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
      // The shared transaction may do a joined task's work again, with the signal that it had.
      if (!signal.aborted && !task.transaction) this.spare.push(controller);
      await cancelling;
    }
  }

  stopAll(reason: unknown): void {
    for (const controller of this.byTag.values()) controller.abort(reason);
  }

  /**
   * Stops each try that waited for the idle shared transaction at the last call and still does. Postgres sees no
   * deadlock in that, because it does not know what the transaction waits for.
   */
  async stopThoseWaitingFor(pid: number | undefined): Promise<void> {
    const waiting = pid === undefined || this.byTag.size === 0 ? [] : await tagsWaitingFor(this.db, this.tag, pid);
    const stuck = waiting.filter((tag) => this.poisonDetector.includes(tag));
    this.poisonDetector = waiting;

    for (const [tag, controller] of this.byTag) {
      if (stuck.some((each) => each.startsWith(tag))) controller.abort(new ValueError(WAITS_ON_SHARED, '55P03'));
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
