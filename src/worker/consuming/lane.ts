import type { Logger } from 'pino';
import type { MessageType } from '../../definition/message-type.js';
import type { Job } from '../../origins/messages/job.js';
import { settleFromRecords } from '../../origins/messages/job-results.js';
import type { Settlement } from '../../origins/messages/settlement.js';
import { classify } from '../../postgres/error-class.js';
import type { PollResult } from '../../store/poll.js';
import type { Hold } from '../../store/workers.js';
import type { Delivery } from '../../transports/transport.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { Health } from '../../util/health.js';
import type { WorkerContext } from '../context.js';
import { discreetErrorText } from '../context.js';
import { AckRecorder } from './ack-recorder.js';
import { Backlog } from './backlog.js';
import { Batcher } from './batcher.js';
import {
  BATCHES_HELD,
  batchBytesOf,
  largeBatchOf,
  MOST_STORED_BATCHES_HELD,
  STORED_BATCHES_HELD,
} from './batches-held.js';
import { Entry, isReadyStored } from './entry.js';
import { MeteredRunner } from './metered-runner.js';
import { POISON, PoisonDetector } from './poison-detector.js';
import { settle, withTickets } from './settle.js';
import { StoredFeed } from './stored-feed.js';
import { Storer } from './storer.js';
import { TypeSwitch } from './type-switch.js';

/** RabbitMQ closes a channel that leaves a delivery unsettled for its `consumer_timeout`, which can be a minute. */
const LONGEST_HOLD_MS = 20_000;

/** A wait for a lock that lasts longer makes the worker unready. */
const LONGEST_LOCK_WAIT_MS = 5000;

export interface LaneOptions {
  /** False for a type that `--only` leaves to other workers. */
  readonly runsHere: boolean;
  /** On a shared queue, messages that cannot run wait in Postgres, out of the other types' way. */
  readonly sharesQueue: boolean;
  /** Its queue has an ordered type, so no message may lose its place there. */
  readonly keepsOrder: boolean;
  onPublished(): void;
  /** Resolves once nothing older than its messages is on the way to its type. */
  catchUp(): Promise<void>;
  /** `wantsDeliveries` may have changed. */
  onChange(): void;
}

/** For a lane whose messages all come from Postgres. */
export const WITHOUT_QUEUE: LaneOptions = {
  runsHere: true,
  sharesQueue: false,
  keepsOrder: false,
  onPublished() {},
  onChange() {},
  async catchUp() {},
};

/** Runs the messages of one type. After an error it keeps them, and tries again at the next poll. */
export class Lane {
  private readonly log: Logger;
  private readonly runner: MeteredRunner;
  private readonly backlog: Backlog;
  private readonly stored: StoredFeed;
  private readonly batcher: Batcher;
  private readonly poisonDetector: PoisonDetector;
  private readonly storer: Storer;
  private readonly acks: AckRecorder;
  readonly health: Health;
  private readonly switch: TypeSwitch;
  private readonly task = new CoalescedTask(() => this.work());

  private lockTimer: NodeJS.Timeout | undefined;
  private isPrepared = false;
  private hasMetPoison = false;
  private isDatabaseDown = false;
  private isPaused = false;
  private isDraining = false;
  /** Its messages are too slow for the broker to wait for. It takes no more until it has run them from Postgres. */
  private isBehind = false;

  constructor(
    readonly type: MessageType,
    private readonly context: WorkerContext,
    private readonly options: LaneOptions,
  ) {
    this.log = context.log.child({ type: type.name });
    this.backlog = new Backlog(batchBytesOf(type));
    this.switch = new TypeSwitch(type.name, this.log);
    this.runner = new MeteredRunner(type, context, {
      onPublished: options.onPublished,
      hasMore: () => !this.isPaused && this.hasReady,
    });
    this.stored = new StoredFeed(type, context);
    this.batcher = new Batcher(this.backlog, context.batchSize, largeBatchOf(type));
    this.poisonDetector = new PoisonDetector(context.db, type.name);
    this.storer = new Storer(type, context, {
      log: this.log,
      backlog: this.backlog,
      stored: this.stored,
      poisonDetector: this.poisonDetector,
      prepareClaim: (jobs) => this.prepareClaim(jobs),
    });
    this.acks = new AckRecorder(context.db, type.name, type.queue);
    this.health = new Health(`Type ${type.name}`, this.log);
  }

  get wantsDeliveries(): boolean {
    return this.mayRun && this.isPrepared && !this.isBehind && this.health.ageMs < LONGEST_HOLD_MS;
  }

  /** How many batches the worker should hold for it. Known once it wants deliveries. */
  get batchesHeld(): number {
    return this.runner.wantsLargeBatches || this.options.sharesQueue ? largeBatchOf(this.type) : BATCHES_HELD;
  }

  get oldest(): Entry | undefined {
    return this.backlog.oldest;
  }

  get problems(): string[] {
    const wait = this.runner.lockWait;
    if (wait && wait.ms > LONGEST_LOCK_WAIT_MS) {
      const holder =
        wait.pid === undefined ? 'another session' : `process ${wait.pid} (${wait.application || 'no name'})`;
      return [`Type ${this.type.name}: waits for a lock that ${holder} holds`];
    }

    const limitMs = this.type.statementTimeoutMs + this.context.stallMs;
    if (this.backlog.lentForMs > limitMs) {
      return [`Type ${this.type.name}: a batch has not ended after ${limitMs / 1000} s`];
    }

    const isStarting = this.mayRun && !this.isPrepared && !this.health.isFailing;
    return isStarting ? [`Type ${this.type.name}: starting`] : this.health.problems;
  }

  get hold(): Hold | undefined {
    const [reason] = this.problems;
    return reason === undefined ? undefined : { type: this.type.name, reason, messages: this.backlog.deliveries };
  }

  private get mayRun(): boolean {
    return this.options.runsHere && this.switch.isEnabled;
  }

  add(delivery: Delivery): void {
    this.backlog.add(new Entry(this.type, delivery));
    if (!this.health.isFailing) this.task.request();
  }

  onPoll(polled: PollResult): void {
    this.switch.onPoll(polled);
    void this.acks.flush();
    if (polled.due.has(this.type.name)) this.stored.hasMore = true;

    const isAtRest = this.isPrepared && !this.health.isFailing && this.backlog.isEmpty && !this.stored.hasMore;
    if (!isAtRest) this.task.request();
  }

  /** Some messages may have been stored since the last poll. */
  lookForStored(): void {
    this.stored.hasMore = true;
    if (!this.health.isFailing) this.task.request();
  }

  /** Runs what the broker has handed over, unless the type is held, older messages wait, or `giveBack` cuts it short. */
  async drain(): Promise<void> {
    this.isDraining = true;
    await this.task.idle();
  }

  /** For a lane that has no deliveries. */
  async stop(): Promise<void> {
    await this.giveBack();
    this.isPaused = true;
  }

  /** Finishes the batch under way and releases the rest. The consumer must have stopped, or they would come back. */
  async giveBack(): Promise<void> {
    this.isPaused = true;
    clearTimeout(this.lockTimer);
    await this.task.idle();

    // A message with no id would come back as redelivered, and could not be matched to what it has committed.
    const hasUnnamed = this.backlog.some(({ delivery }) => delivery !== undefined && delivery.id === undefined);
    if (hasUnnamed || this.isBehind) await this.storer.storeAll().catch(() => {});
    else if (!this.isDatabaseDown) await this.storer.releaseStored().catch(() => {});

    // Stored messages that could not be released stay, or those behind them in Postgres would run first.
    await this.backlog.handOver('delivery', async (entries) => {
      if (!this.options.keepsOrder) for (const { delivery } of entries) delivery?.release();
    });
    this.isPaused = false;
  }

  /** Call it once the consumer has closed. */
  recordAcks(): Promise<void> {
    return this.acks.flush();
  }

  private async work(): Promise<void> {
    if (this.isPaused) return;

    try {
      const isUnfit = this.health.isFailing && !this.isDatabaseDown;
      if (this.options.sharesQueue && (!this.mayRun || isUnfit)) await this.storer.storeAll();
      if (this.mayRun) await this.runBatch();
      await this.keepUp();
      this.isDatabaseDown = false;
      this.health.clear();
    } catch (error) {
      this.isDatabaseDown = classify(error) === 'unavailable';
      this.health.report(discreetErrorText(error));
    }
    this.options.onChange();
  }

  private async runBatch(): Promise<void> {
    if (!this.isPrepared || this.health.isFailing) await this.runner.prepare();
    this.isPrepared = true;

    // Stored messages are older than any that the broker hands over now.
    await this.fetchStored();

    const kind = this.stored.hasOlder ? 'stored' : this.runner.wantsLargeBatches ? 'large' : 'usual';
    await this.batcher.lendNext(kind, async (batch) => {
      this.backlog.putFirst(batch.splice(await this.poisonDetector.admit(batch)));
      await this.run(batch);
    });

    // Each crash uses up one of the deliveries that RabbitMQ allows, and a fresh copy would lose its place.
    if (this.hasMetPoison && this.options.keepsOrder) await this.storer.storeAll();
    this.hasMetPoison = false;

    const isReadingOn = this.fetching === 'past' && (this.stored.bypassState ?? 'reading') === 'reading';
    if (this.hasReady || this.fetching === 'next' || isReadingOn) this.task.request();
  }

  private async fetchStored(): Promise<void> {
    const { backlog, stored, fetching } = this;
    if (fetching === 'next') backlog.addStored(await stored.next());
    if (fetching !== 'past') return;

    const waiting = backlog.filter(({ waitsForLock }) => waitsForLock);
    backlog.addStored(await stored.nextPast(waiting, await this.runner.orderFrom(waiting[0] as Entry)));
  }

  private get hasReady(): boolean {
    return this.stored.hasOlder ? this.backlog.some(isReadyStored) : !this.backlog.isAtRest;
  }

  /** Which stored messages it wants now: the next in line, or those that can go past the ones that wait for a lock. */
  private get fetching(): 'next' | 'past' | undefined {
    const { backlog } = this;
    if (!this.stored.hasMore || this.isDraining || backlog.some(isReadyStored)) return undefined;

    const batches = backlog.count(({ delivery }) => !delivery) / this.context.batchSize;
    if (batches < STORED_BATCHES_HELD) return 'next';
    return batches < MOST_STORED_BATCHES_HELD ? 'past' : undefined;
  }

  private wakeForLocks(settlements: readonly Settlement[]): void {
    const waiting = settlements.find((settlement) => 'waitMs' in settlement);
    clearTimeout(this.lockTimer);
    if (waiting?.kind === 'postponed') this.lockTimer = setTimeout(() => this.task.request(), waiting.waitMs).unref();
  }

  private async run(batch: Entry[]): Promise<void> {
    try {
      const settlements = await this.poisonDetector.watch(batch, () => this.runJobs(batch));
      await settleFromRecords(this.context.db, this.type.name, withTickets(batch, settlements));
      this.hasMetPoison ||= batch[0]?.job.refusal === POISON;
      this.backlog.putFirst(settle(batch, settlements, this.log));
      this.wakeForLocks(settlements);

      if (settlements.some(({ kind }) => kind === 'disabled')) this.switch.noteDisabled();
      await this.poisonDetector.forget(batch.filter((_, index) => settlements[index]?.kind !== 'postponed'));
    } catch (error) {
      await this.poisonDetector.forget(batch);
      throw error;
    }
  }

  private async runJobs(batch: readonly Entry[]): Promise<Settlement[]> {
    await this.prepareClaim(batch.map((entry) => entry.job));
    if (!this.isDraining) this.stored.getAhead(batch);
    return this.runner.run(batch);
  }

  private async keepUp(): Promise<void> {
    const { backlog } = this;
    const { transport, stallMs, batchSize } = this.context;
    const limitMs = transport.kind === 'rabbitmq' ? Math.min(LONGEST_HOLD_MS, stallMs) : Number.POSITIVE_INFINITY;
    const isOverdue = backlog.unsettledForMs(false) > limitMs;
    // Messages that wait for a lock would also use up the prefetch, and so keep all others out.
    const isClogged =
      backlog.unsettledForMs(true) > limitMs ||
      backlog.count(({ delivery, waitsForLock }) => waitsForLock && delivery !== undefined) > batchSize;
    const hasCaughtUp = this.fetching === 'past' && this.stored.bypassState === 'caughtUp';
    if (hasCaughtUp) this.isBehind = false;
    // Deliveries find their way past the waiting messages by joining them in Postgres.
    const isBypassing = hasCaughtUp && this.stored.hasOlder && backlog.deliveries > 0;

    // The other types of a shared queue go on, and so its messages keep coming.
    if (isClogged || (isOverdue && this.options.sharesQueue) || isBypassing) {
      await this.storer.storeDeliveries();
      this.task.request();
    } else if (isOverdue) this.isBehind = true;
    else if (backlog.isAtRest && !this.stored.hasMore) this.isBehind = false;
  }

  private async prepareClaim(jobs: readonly Job[]): Promise<void> {
    if (this.options.keepsOrder) await this.options.catchUp();
    await this.acks.prepare(jobs);
  }
}
