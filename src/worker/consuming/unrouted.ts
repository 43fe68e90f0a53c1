import { type Job, refusedJob } from '../../origins/messages/job.js';
import { settleFromRecords } from '../../origins/messages/job-results.js';
import { deadLetterJobs, handOver, storeJobs } from '../../origins/messages/store-jobs.js';
import { Handovers } from '../../store/messages/handovers.js';
import { deadLetterAgain, removeMoved } from '../../store/messages/states.js';
import { type StoredMessage, takeStored } from '../../store/messages/stored.js';
import { Tickets } from '../../store/messages/tickets.js';
import type { PollResult } from '../../store/poll.js';
import type { Meter } from '../../telemetry/meter.js';
import type { Delivery } from '../../transports/transport.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { Health } from '../../util/health.js';
import type { WorkerContext } from '../context.js';
import { discreetErrorText } from '../context.js';
import { AckRecorder } from './ack-recorder.js';
import { acceptedJob, routeHandovers } from './handover.js';
import type { Queue } from './queues.js';
import { type Route, route } from './route.js';

/** A worker that takes over an ordered queue has had no message from it for longer than this. */
const STANDBY_MS = 500;

type Refusal = Exclude<Route, { kind: 'accepted' }>;

interface Unrouted {
  readonly delivery: Delivery;
  readonly refusal: Refusal;
  /** Kept, so that a message with no id has the same key if it has to be recorded again. */
  job?: Job;
}

/**
 * Deals with the messages of a queue that belong to no one type here. While a worker with other `accept` formulas is
 * alive, they wait in Postgres for it. Otherwise they are ignored, or are dead letters and routed anew once replayed.
 */
export class UnroutedMessages {
  readonly health: Health;
  private readonly task = new CoalescedTask(() => this.work());
  private readonly waiting: Unrouted[] = [];
  /** The keys of dead letters to delete. */
  private readonly superseded: string[] = [];
  private readonly handovers: Handovers;
  private readonly acks: Record<'dead' | 'handedOver', AckRecorder>;
  private hasReplayed = false;
  private hasHandovers = false;
  private isGivingBack = false;
  private lastBatchAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly queue: Queue,
    private readonly context: WorkerContext,
  ) {
    const { db, log } = context;
    this.health = new Health(`Routing on queue ${queue.name}`, log);
    this.handovers = new Handovers(queue.name, queue.routing);
    this.acks = {
      dead: new AckRecorder(db, queue.unroutedType, queue.name),
      handedOver: new AckRecorder(db, this.handovers.type, queue.name),
    };
  }

  add(delivery: Delivery, refusal: Refusal): void {
    this.waiting.push({ delivery, refusal });
    if (!this.health.isFailing) this.task.request();
  }

  /** A type now accepts a job that its producer has retried. Any dead letter from when none accepted it is deleted. */
  dropDeadLetterOf(delivery: Delivery): void {
    this.superseded.push(refusedJob(delivery, '').key);
    if (!this.health.isFailing) this.task.request();
  }

  onPoll(polled: PollResult): void {
    this.hasReplayed = polled.due.has(this.queue.unroutedType);
    this.hasHandovers = polled.handovers.has(this.handovers.type);
    if (this.hasReplayed || this.hasHandovers || this.health.isFailing) this.task.request();
    void this.recordAcks();
  }

  /** For an ordered queue, before each batch: what its last reader has handed over must enter the key queues first. */
  async catchUp(): Promise<void> {
    let mayHaveMore =
      performance.now() - this.lastBatchAt > STANDBY_MS && (await this.handovers.exist(this.context.db));
    while (mayHaveMore) mayHaveMore = await this.routeHandovers();
    this.lastBatchAt = performance.now();
  }

  async giveBack(): Promise<void> {
    this.isGivingBack = true;
    await this.task.idle();
    this.isGivingBack = false;
    for (const { delivery } of this.waiting.splice(0)) delivery.release();
  }

  async recordAcks(): Promise<void> {
    await Promise.all([this.acks.dead.flush(), this.acks.handedOver.flush()]);
  }

  private async work(): Promise<void> {
    try {
      await this.dropSuperseded();
      await this.settleWaiting();
      if (this.hasHandovers) this.hasHandovers = await this.routeHandovers();
      if (this.hasReplayed) await this.routeReplayed();
      this.health.clear();
      if (this.waiting.length > 0 || (this.hasHandovers && !this.isGivingBack)) this.task.request();
    } catch (error) {
      this.health.report(discreetErrorText(error));
    }
  }

  private async dropSuperseded(): Promise<void> {
    const { db } = this.context;
    const keys = [...this.superseded];
    if (keys.length === 0) return;

    await removeMoved(db, { type: this.queue.unroutedType, keys, status: 'dead' });
    this.superseded.splice(0, keys.length);
  }

  private async settleWaiting(): Promise<void> {
    const { db, batchSize } = this.context;
    const messages = this.waiting.slice(0, batchSize);
    if (messages.length === 0) return;

    if ((await this.handovers.otherRoutings(db)).length > 0) {
      await handOver(db, this.handovers.type, await this.jobsOf(messages, this.acks.handedOver));
      await this.leaveTickets(this.handovers.type, messages, false);
      for (const { delivery } of messages) delivery.ack();
    } else {
      const isIgnored = ({ refusal }: Unrouted) => refusal.kind === 'unaccepted' && this.queue.ignoresUnaccepted;
      const [ignored, dead] = [messages.filter(isIgnored), messages.filter((message) => !isIgnored(message))];

      if (dead.length > 0) await deadLetterJobs(db, this.queue.unroutedType, await this.jobsOf(dead, this.acks.dead));
      await this.leaveTickets(this.queue.unroutedType, dead, true);
      for (const { delivery, refusal } of dead) delivery.dead(refusal.reason);
      for (const { delivery } of ignored) delivery.ack();
      this.count({ dead: dead.length, ignored: ignored.length });
    }
    this.waiting.splice(0, messages.length);
  }

  private async jobsOf(messages: readonly Unrouted[], acks: AckRecorder): Promise<Job[]> {
    const jobs = messages.map(jobOf);
    await acks.prepare(jobs);
    return jobs;
  }

  private leaveTickets(type: string, messages: readonly Unrouted[], hasJustDied: boolean): Promise<void> {
    const recorded = messages
      .filter(({ delivery }) => delivery.ticket !== undefined)
      .map((message) => ({ delivery: message.delivery, job: jobOf(message), hasJustDied }));
    return settleFromRecords(this.context.db, type, recorded);
  }

  /** False if there was no handover to route. */
  private async routeHandovers(): Promise<boolean> {
    const routed = await routeHandovers(this.context, this.queue, this.handovers);
    this.count(routed);
    return routed.taken > 0;
  }

  private count({ dead, ignored }: { dead: number; ignored: number }): void {
    if (dead + ignored === 0) return;

    const { log, meters } = this.context;
    const meter = meters.get(this.queue.unroutedType) as Meter;
    meter.statuses.dead += dead;
    meter.ignored += ignored;
    if (dead > 0)
      log.warn({ queue: this.queue.name, count: dead }, 'Messages that belong to no one type became dead letters');
  }

  private async routeReplayed(): Promise<void> {
    const { db, batchSize } = this.context;
    for (const stored of await takeStored(db, this.queue.unroutedType, batchSize)) await this.routeAgain(stored);
  }

  private async routeAgain({ incoming, key }: StoredMessage): Promise<void> {
    const { db } = this.context;
    const found = route(this.queue.types, incoming);
    const type = this.queue.unroutedType;

    if (found.kind === 'accepted') {
      const kept = acceptedJob(found.type, { ...incoming, redelivered: false }, key);
      await storeJobs(db, found.type, [kept]);
      await new Tickets(type).pass(db, key, { type: found.type.name, key: kept.key });
      await removeMoved(db, { type, keys: [key] });
    } else await deadLetterAgain(db, type, key);
  }
}

function jobOf(message: Unrouted): Job {
  message.job ??= refusedJob(message.delivery, message.refusal.reason);
  return message.job;
}
