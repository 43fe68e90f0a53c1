import type { Logger } from 'pino';
import type { MessageType } from '../definition/message-type.js';
import type { Settlement } from '../jobs/settlement.js';
import { storeJobs } from '../jobs/stored.js';
import { TypeRunner } from '../jobs/type-runner.js';
import { classify } from '../postgres/error-class.js';
import type { Meter } from '../telemetry/meter.js';
import type { Delivery } from '../transports/transport.js';
import { Backlog } from './backlog.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import { Entry } from './entry.js';
import type { News } from './poll.js';
import { release, settle } from './settle.js';
import { StoredFeed } from './stored-feed.js';
import { POISON, Suspects } from './suspects.js';
import { discreetErrorText, Trouble } from './trouble.js';

/** RabbitMQ closes a channel that leaves a delivery unsettled for 30 minutes. */
const LONGEST_HOLD_MS = 10 * 60_000;

export interface LaneOptions {
  /** False for a type that `--only` leaves to other workers. */
  readonly runsHere: boolean;
  /** On a shared queue, messages that cannot run wait in Postgres, out of the other types' way. */
  readonly sharesQueue: boolean;
  /** Its queue has an ordered type, so no message may lose its place there. */
  readonly keepsOrder: boolean;
  onPublished(): void;
  /** `wantsDeliveries` may have changed. */
  onChange(): void;
}

/** Runs the messages of one type, a batch at a time. After an error it keeps them, and tries again at the next poll. */
export class Lane {
  readonly #log: Logger;
  readonly #runner: TypeRunner;
  readonly #backlog = new Backlog();
  readonly #stored: StoredFeed;
  readonly #suspects: Suspects;
  readonly #trouble: Trouble;
  readonly #meter: Meter;
  readonly #chore = new Chore(() => this.#work());

  #isPrepared = false;
  #isEnabled = true;
  #disabledAt = 0;
  #hasMetPoison = false;
  #isDatabaseDown = false;
  #isPaused = false;
  #isDraining = false;
  #lent: { readonly first: Entry | undefined; readonly at: number } | undefined;

  constructor(
    readonly type: MessageType,
    private readonly context: WorkerContext,
    private readonly options: LaneOptions,
  ) {
    this.#log = context.log.child({ type: type.name });
    this.#meter = context.meters.get(type.name) as Meter;
    this.#runner = new TypeRunner(context.db, type, {
      onPublished: options.onPublished,
      onRan: () => this.#isDraining || this.#stored.getAhead(),
      onRows: (jobs) => {
        this.#meter.countRows(jobs);
        context.tracing?.noteRows(jobs);
      },
    });
    this.#stored = new StoredFeed(type, context);
    this.#suspects = new Suspects(context.db, type.name);
    this.#trouble = new Trouble(`Type ${type.name}`, this.#log);
  }

  get wantsDeliveries(): boolean {
    return this.#mayRun && this.#isPrepared && this.#trouble.ageMs < LONGEST_HOLD_MS;
  }

  /** The first of the messages that it holds, running or not. */
  get oldest(): Entry | undefined {
    return this.#lent?.first ?? this.#backlog.first;
  }

  get problems(): string[] {
    const limitMs = this.type.statementTimeoutMs + this.context.stallMs;
    if (this.#lent && performance.now() - this.#lent.at > limitMs) {
      return [`Type ${this.type.name}: a batch has not ended after ${limitMs / 1000} s`];
    }

    const isStarting = this.#mayRun && !this.#isPrepared && !this.#trouble.isPresent;
    return isStarting ? [`Type ${this.type.name}: starting`] : this.#trouble.problems;
  }

  get #mayRun(): boolean {
    return this.options.runsHere && this.#isEnabled;
  }

  add(delivery: Delivery): void {
    this.#backlog.add(new Entry(this.type, delivery));
    if (!this.#trouble.isPresent) this.#chore.request();
  }

  hear(news: News): void {
    // A poll that began before this lane's own message disabled the type cannot know of it.
    if (news.askedAt > this.#disabledAt) this.#setEnabled(!news.disabled.has(this.type.name));
    if (news.due.has(this.type.name)) this.#stored.hasMore = true;

    const isAtRest = this.#isPrepared && !this.#trouble.isPresent && this.#backlog.isEmpty && !this.#stored.hasMore;
    if (!isAtRest) this.#chore.request();
  }

  /** Runs what the broker has handed over, unless the type is held or `giveBack` cuts it short. */
  async drain(): Promise<void> {
    this.#isDraining = true;
    await this.#chore.idle();
  }

  /** Finishes the batch under way and releases the rest. The consumer must have stopped, or they would come back. */
  async giveBack(): Promise<void> {
    this.#isPaused = true;
    await this.#chore.idle();

    // A message with no id would come back from an ordered queue with no mark, and so be in doubt.
    const { keepsOrder } = this.options;
    if (keepsOrder && this.#backlog.some(({ delivery }) => delivery !== undefined && delivery.id === undefined)) {
      await this.#storeBacklog().catch(() => {});
    }

    while (!this.#backlog.isEmpty) {
      const entries = this.#backlog.take(Infinity);
      if (!keepsOrder) entries.forEach(release);
    }
    this.#isPaused = false;
  }

  #setEnabled(isEnabled: boolean): void {
    if (isEnabled === this.#isEnabled) return;

    this.#isEnabled = isEnabled;
    if (isEnabled) this.#log.info('The type is enabled');
    else this.#log.warn('The type is disabled. `rowgate status` gives the reason');
  }

  async #work(): Promise<void> {
    if (this.#isPaused) return;

    try {
      const isUnfit = this.#trouble.isPresent && !this.#isDatabaseDown;
      if (this.options.sharesQueue && (!this.#mayRun || isUnfit)) await this.#storeBacklog();
      if (this.#mayRun) await this.#runBatch();
      this.#trouble.clear();
    } catch (error) {
      this.#isDatabaseDown = classify(error) === 'unavailable';
      this.#trouble.report(discreetErrorText(error));
    }
    this.options.onChange();
  }

  async #runBatch(): Promise<void> {
    if (!this.#isPrepared || this.#trouble.isPresent) await this.#runner.prepare();
    this.#isPrepared = true;

    // Stored messages are older than any that the broker hands over now.
    if (this.#stored.hasMore && !this.#isDraining && !this.#backlog.startsWithStored) {
      this.#backlog.putFirst(await this.#stored.next());
    }

    await this.#withBatch(async (batch) => {
      this.#backlog.putFirst(batch.splice(await this.#suspects.admit(batch)));
      await this.#run(batch);
    });

    // Each crash uses up one of the deliveries that RabbitMQ allows, and a fresh copy would lose its place.
    if (this.#hasMetPoison && this.options.keepsOrder) await this.#storeBacklog();
    this.#hasMetPoison = false;

    if (!this.#backlog.isEmpty || this.#stored.hasMore) this.#chore.request();
  }

  async #run(batch: Entry[]): Promise<void> {
    try {
      const settlements = await this.#suspects.watch(batch, () => this.#runObserved(batch));
      this.#backlog.putFirst(settle(batch, settlements, this.#log));
      this.#hasMetPoison ||= batch[0]?.job.refusal === POISON;

      if (settlements.some((settlement) => settlement.kind === 'disabled')) {
        this.#disabledAt = performance.now();
        this.#setEnabled(false);
      }
      await this.#suspects.acquit(batch.filter((_, index) => settlements[index]?.kind !== 'postponed'));
    } catch (error) {
      await this.#suspects.acquit(batch);
      throw error;
    }
  }

  async #runObserved(batch: readonly Entry[]): Promise<Settlement[]> {
    const startedAt = performance.now();
    const jobs = batch.map((entry) => entry.job);
    this.context.tracing?.begin(this.type, jobs);

    // Postgres begins by recording the batch's ids, which leaves this thread free.
    if (!this.#backlog.isEmpty) setImmediate(() => this.#backlog.decodeNext(this.context.batchSize));
    const settlements = await this.#runner.run(jobs);
    this.#meter.countBatch(batch, settlements, startedAt);
    this.context.tracing?.end(jobs, settlements);
    return settlements;
  }

  async #storeBacklog(): Promise<void> {
    while (!this.#backlog.isEmpty) {
      await this.#withBatch(async (batch) => {
        const jobs = batch.filter((entry) => entry.delivery).map((entry) => entry.job);
        if (jobs.length > 0) await storeJobs(this.context.db, this.type, jobs);

        for (const entry of batch) entry.delivery?.ack();
        await this.#suspects.acquit(batch);
        this.#stored.hasMore = true;
      });
    }
  }

  /** Lends out the next batch, if there is one, and takes it back if the work fails. */
  async #withBatch(work: (batch: Entry[]) => Promise<void>): Promise<void> {
    const batch = this.#backlog.take(this.context.batchSize);
    this.#lent = { first: batch[0], at: performance.now() };

    try {
      if (batch.length > 0) await work(batch);
    } catch (error) {
      this.#backlog.putFirst(batch);
      throw error;
    } finally {
      this.#lent = undefined;
    }
  }
}
