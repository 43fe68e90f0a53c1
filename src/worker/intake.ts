import type { MessageType } from '../definition/message-type.js';
import { errorText } from '../errors/error-text.js';
import type { Consumer, Delivery } from '../transports/transport.js';
import { Chore } from './chore.js';
import type { WorkerContext } from './context.js';
import { Lane } from './lane.js';
import type { News } from './poll.js';
import type { Queue } from './queues.js';
import { route } from './route.js';
import { BATCHES_HELD, DEFAULT_BATCH_SIZE } from './settings.js';
import { Strays } from './strays.js';
import { Trouble } from './trouble.js';
import { within } from './within.js';

/** How long a stopping worker goes on starting batches of the messages that it holds. */
const DRAIN_BACKLOG_MS = 3000;

export interface IntakeOptions {
  runsHere(type: MessageType): boolean;
  onPublished(): void;
}

/** Consumes one queue for as long as one of its types can run, and hands each message to its type's lane. */
export class Intake {
  readonly #lanes: readonly Lane[];
  readonly #soleLane: Lane | undefined;
  readonly #strays: Strays;
  readonly #trouble: Trouble;
  readonly #adjustment = new Chore(() => this.#adjust());

  /** How many messages the broker has handed over. */
  deliveries = 0;
  #consumer: Consumer | undefined;
  #isDeclared = false;
  #isCutOff = false;
  #isStopping = false;

  constructor(
    readonly queue: Queue,
    private readonly context: WorkerContext,
    { runsHere, onPublished }: IntakeOptions,
  ) {
    const sharesQueue = queue.types.length > 1;
    const onChange = () => this.#adjustIfNeeded();

    this.#lanes = queue.types.map(
      (type) =>
        new Lane(type, context, {
          runsHere: runsHere(type),
          sharesQueue,
          keepsOrder: queue.isOrdered,
          onPublished,
          onChange,
          catchUp: () => this.#strays.catchUp(),
        }),
    );
    this.#soleLane = sharesQueue || queue.types[0]?.accept ? undefined : this.#lanes[0];
    this.#strays = new Strays(queue, context);
    this.#trouble = new Trouble(`Queue ${queue.name}`, context.log);
  }

  get problems(): string[] {
    const problems = [this.#trouble, this.#strays.trouble, ...this.#lanes].flatMap((part) => part.problems);
    const isMissing = !this.#isDeclared || (this.#isWanted && !this.#consumer?.attached);

    if (isMissing && !this.#trouble.isPresent) problems.push(`Queue ${this.queue.name}: not attached to the broker`);
    return problems;
  }

  /** It is attached, and holds nothing that would make the broker wait. */
  get awaitsDeliveries(): boolean {
    return this.#isWanted && this.#consumer?.attached === true && this.#lanes.every(({ oldest }) => !oldest);
  }

  /** Of the oldest message that it holds. */
  get waitedMs(): number {
    return Math.max(...this.#lanes.map(({ oldest }) => oldest?.waitedMs ?? 0));
  }

  get #isWanted(): boolean {
    return !this.#isCutOff && this.#lanes.some((lane) => lane.wantsDeliveries);
  }

  /** For how long it has had the oldest of a type's messages that it holds. */
  heldMs(typeName: string): number {
    const oldest = this.#lanes.find(({ type }) => type.name === typeName)?.oldest;
    return oldest ? performance.now() - oldest.receivedAt : 0;
  }

  hear(news: News): void {
    for (const lane of this.#lanes) lane.hear(news);
    this.#strays.hear(news);
    if (this.#trouble.isPresent) this.#adjustment.request();
  }

  /** Also called while the database is down, when there is no news, so that a long hold lets go of its messages. */
  checkHold(isCutOff: boolean): void {
    this.#isCutOff = isCutOff;
    this.#adjustIfNeeded();
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    // With no consumer there is nothing to settle, and an attempt to attach may be waiting for an absent broker.
    if (this.#consumer) await this.#adjustment.idle();
    await this.#consumer?.stop();

    await within(DRAIN_BACKLOG_MS, Promise.all(this.#lanes.map((lane) => lane.drain()))).catch(() => {});
    await this.#detach();
  }

  #receive(delivery: Delivery): void {
    this.deliveries++;
    if (this.#soleLane) {
      this.#soleLane.add(delivery);
      return;
    }

    const found = route(this.queue.types, delivery);
    if (found.kind === 'accepted' && delivery.retried) this.#strays.dropLetterOf(delivery);
    if (found.kind === 'accepted') this.#lanes.find((lane) => lane.type === found.type)?.add(delivery);
    else this.#strays.add(delivery, found);
  }

  #adjustIfNeeded(): void {
    const isAsWanted = this.#isDeclared && this.#isWanted === (this.#consumer !== undefined);
    if (!isAsWanted && !this.#trouble.isPresent) this.#adjustment.request();
  }

  async #adjust(): Promise<void> {
    if (this.#isStopping) return;

    try {
      // The queue of a type that is disabled, held or run elsewhere must still be there for its producers.
      if (!this.#isDeclared) await this.context.transport.declare(this.queue);
      this.#isDeclared = true;

      if (this.#isWanted && !this.#consumer) {
        await this.#attach();
      } else if (!this.#isWanted && this.#consumer) {
        await this.#consumer.stop();
        await this.#detach();
      }
      this.#trouble.clear();
    } catch (error) {
      if (!this.#isStopping) this.#trouble.report(errorText(error));
    }
  }

  async #attach(): Promise<void> {
    if (this.#isStopping) return;

    // If the reader of an ordered queue took less than the last one left, and died, RabbitMQ would put that behind the rest.
    const { transport, batchSize } = this.context;
    const isSameForAll = this.queue.isOrdered && transport.kind === 'rabbitmq';

    const consumer = await transport.consume(this.queue, {
      // One batch runs while the next arrives and is decoded.
      prefetch: (isSameForAll ? DEFAULT_BATCH_SIZE : batchSize) * BATCHES_HELD,
      alone: this.queue.isOrdered,
      onDelivery: (delivery) => {
        if (this.#consumer || !this.#isStopping) this.#receive(delivery);
      },
    });

    if (this.#isStopping) await consumer.stop().then(() => consumer.close());
    else this.#consumer = consumer;
  }

  async #detach(): Promise<void> {
    await Promise.all([this.#strays, ...this.#lanes].map((part) => part.giveBack()));
    await this.#consumer?.close();
    this.#consumer = undefined;
    await Promise.all([this.#strays, ...this.#lanes].map((part) => part.recordAcks()));
  }
}
