import { isAnyWorkerBusy } from '../../store/workers.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import type { Intake } from '../consuming/intake.js';
import type { Queue } from '../consuming/queues.js';
import type { WorkerContext } from '../context.js';
import { HEARTBEAT_MS } from './heartbeat.js';

const CHECKS_PER_STALL = 6;

/** Notices a queue that has messages ready and does not move, though no error says so. */
export class StallWatch {
  private readonly task = new CoalescedTask(() => this.check());
  private deliveries = 0;
  private depth = 0;
  /** Since when the queue has had messages ready, and no worker has been seen to take one. */
  private standingSince: number | undefined;
  /** Since when, on top of that, this worker has been waiting for one. */
  private starvedSince: number | undefined;

  constructor(
    private readonly intake: Intake,
    private readonly context: WorkerContext,
  ) {}

  get queue(): Queue {
    return this.intake.queue;
  }

  /** For how long the first message of the queue is known to have waited. */
  get waitedMs(): number {
    return Math.max(this.ageOf(this.standingSince), this.intake.waitedMs);
  }

  get problems(): string[] {
    const { stallMs } = this.context;
    if (!this.intake.awaitsDeliveries || this.ageOf(this.starvedSince) <= stallMs) return [];
    return [`Queue ${this.queue.name}: messages are ready, and none has moved for ${stallMs / 1000} s`];
  }

  onPoll(): void {
    this.task.requestIfRested(this.context.stallMs / CHECKS_PER_STALL);
  }

  private async check(): Promise<void> {
    // A server that cannot be asked is reported by the part that needs it.
    const stands = await this.stands().catch(() => false);
    const now = performance.now();

    this.standingSince = stands ? (this.standingSince ?? now) : undefined;
    this.starvedSince = stands && this.intake.awaitsDeliveries ? (this.starvedSince ?? now) : undefined;
  }

  private async stands(): Promise<boolean> {
    const { queue, deliveries } = this.intake;
    const hasReceived = deliveries !== this.deliveries;
    const depthBefore = this.depth;

    this.deliveries = deliveries;
    this.depth = hasReceived ? 0 : await this.context.transport.count(queue.name, 'waiting');
    return this.depth > 0 && this.depth >= depthBefore && !(await this.movesElsewhere());
  }

  /** A worker that stands by for another gets no messages, and is not stalled. */
  private movesElsewhere(): Promise<boolean> {
    const types = this.queue.types.map(({ name }) => name);
    return isAnyWorkerBusy(this.context.db, types, 2 * HEARTBEAT_MS);
  }

  private ageOf(since: number | undefined): number {
    return since === undefined || this.intake.deliveries !== this.deliveries ? 0 : performance.now() - since;
  }
}
