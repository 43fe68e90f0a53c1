import { type Job, prepareJob, refusedJob } from '../../origins/messages/job.js';
import { deadLetterJobs } from '../../origins/messages/store-jobs.js';
import { withLease } from '../../store/lease.js';
import { Starts } from '../../store/starts.js';
import type { Meter } from '../../telemetry/meter.js';
import type { DroppedMessage } from '../../transports/transport.js';
import { bestEffort } from '../../transports/waiting.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { groupBy } from '../../util/group-by.js';
import { Health } from '../../util/health.js';
import { type Queue, unroutedTypesOf } from '../consuming/queues.js';
import { route } from '../consuming/route.js';
import { discreetErrorText, type WorkerContext } from '../context.js';

const CHECK_EVERY_MS = 3000;
/** The broker's count stays the same if one dead message expires as another arrives. So a sweep is also due this often. */
const AFTER_FALL_MS = 5 * 60_000;
const IN_ANY_CASE_MS = 60 * 60_000;
/** A sweep reads every copy, so it is followed by a rest of this many times its length. */
const REST_FACTOR = 10;
/** After this many workers have died while they read a message, it is recorded unread. */
const MOST_STARTS = 3;

/** Makes dead letters of the messages that the broker itself has dropped from a queue, as when they expire. */
export class DroppedWatch {
  private readonly task = new CoalescedTask((signal) => this.check(signal));
  private readonly health: Health;
  /** The broker's dead messages less this worker's own dead letters, at the last check. A rise calls for a sweep. */
  private surplus = 0;
  private dueAt = 0;
  private restMs = 0;

  constructor(
    private readonly queue: Queue,
    private readonly context: WorkerContext,
  ) {
    this.health = new Health(
      'Collecting the messages that the broker has dropped',
      context.log.child({ queue: queue.name }),
      'warn',
    );
  }

  /** Called after each poll that Postgres has answered. */
  onPoll(): void {
    if (this.context.transport.collectDropped) this.task.requestIfRested(Math.max(CHECK_EVERY_MS, this.restMs));
  }

  stop(): Promise<void> {
    return bestEffort(this.task.stop());
  }

  private async check(signal: AbortSignal): Promise<void> {
    const startedAt = performance.now();

    try {
      const isDue = startedAt >= this.dueAt;
      if (isDue || (await this.countSurplus()) !== this.surplus) {
        // Another worker's sweep would disturb the count.
        await withLease(this.context.db, `dropped ${this.queue.name}`, (renew) =>
          this.sweepIfNeeded(isDue, async () => !signal.aborted && renew()),
        );
      }
      this.restMs = (performance.now() - startedAt) * REST_FACTOR;
      this.health.clear();
    } catch (error) {
      this.restMs = 0;
      this.health.report(discreetErrorText(error));
    }
  }

  private async sweepIfNeeded(isDue: boolean, mayGoOn: () => Promise<boolean>): Promise<void> {
    let surplus = await this.countSurplus();

    if (isDue || surplus > this.surplus) {
      let isWhole = true;
      await this.context.transport.collectDropped?.(this.queue, {
        keep: (messages) => {
          surplus -= messages.length;
          return this.keep(messages);
        },
        mayGoOn: async () => (isWhole = await mayGoOn()),
      });
      this.dueAt = isWhole ? performance.now() + IN_ANY_CASE_MS : 0;
    } else if (surplus < this.surplus) {
      this.dueAt = Math.min(this.dueAt, performance.now() + AFTER_FALL_MS);
    }
    this.surplus = surplus;
  }

  private async countSurplus(): Promise<number> {
    const { transport, meters } = this.context;
    const count = await transport.count(this.queue.name, 'dead');
    const names = [this.queue.unroutedType, ...this.queue.types.map(({ name }) => name)];
    return names.reduce((rest, name) => rest - (meters.get(name)?.statuses.dead ?? 0), count);
  }

  private async keep(messages: readonly DroppedMessage[]): Promise<DroppedMessage[]> {
    const { db, log, meters } = this.context;
    const read: { typeName: string; job: Job }[] = [];
    for (const message of messages) read.push(await this.readCounted(message));

    const kept: DroppedMessage[] = [];
    for (const [typeName, group] of groupBy(read, (each) => each.typeName)) {
      const jobs = group.map(({ job }) => job);
      const dead = await deadLetterJobs(db, typeName, jobs);
      if (dead.length === 0) continue;

      kept.push(...dead.map(({ incoming }) => incoming as DroppedMessage));
      (meters.get(typeName) as Meter).statuses.dead += dead.length;
      log.warn({ type: typeName, count: dead.length }, 'Messages that the broker dropped became dead letters');
    }
    return kept;
  }

  /** A message that reached a delivery limit may kill the worker that decodes it, so each try is counted first. */
  private async readCounted(message: DroppedMessage): Promise<{ typeName: string; job: Job }> {
    if (!message.wasCollectedBefore) return this.read(message);

    const { types, unroutedType } = this.queue;
    const unread = refusedJob(message, message.reason);
    const starts = new Starts(this.context.db, unroutedType);
    const key = `${unread.bodyHash} dropped`;
    if ((await starts.count(key)) > MOST_STARTS) {
      const [typeName] = [...unroutedTypesOf(this.queue), ...types.map(({ name }) => name)];
      return { typeName: typeName as string, job: unread };
    }

    const read = this.read(message);
    await starts.forget([key]);
    return read;
  }

  /** Uses the type's id formula, so that a message which was applied before it was dropped is seen as a duplicate. */
  private read(message: DroppedMessage): { typeName: string; job: Job } {
    const found = route(this.queue.types, message);
    if (found.kind !== 'accepted')
      return { typeName: this.queue.unroutedType, job: refusedJob(message, message.reason) };

    const job = { ...prepareJob(found.type, message), refusal: message.reason, orderKey: undefined };
    return { typeName: found.type.name, job };
  }
}
