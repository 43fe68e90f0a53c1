import type { MessageType } from '../../definition/message-type.js';
import { errorText } from '../../errors/error-text.js';
import type { PollResult } from '../../store/poll.js';
import type { Hold } from '../../store/workers.js';
import type { Consumer, Delivery } from '../../transports/transport.js';
import { CoalescedTask } from '../../util/coalesced-task.js';
import { Health } from '../../util/health.js';
import { within } from '../../util/within.js';
import type { WorkerContext } from '../context.js';
import { ORDERED_PREFETCH } from './batches-held.js';
import { Lane } from './lane.js';
import type { Queue } from './queues.js';
import { route } from './route.js';
import { UnroutedMessages } from './unrouted.js';

/** How long a stopping worker goes on starting batches of the messages that it holds. */
const DRAIN_BACKLOG_MS = 3000;

export interface IntakeOptions {
  runsHere(type: MessageType): boolean;
  onPublished(): void;
}

/** Consumes one queue for as long as one of its types can run, and hands each message to its type's lane. */
export class Intake {
  private readonly lanes: readonly Lane[];
  private readonly soleLane: Lane | undefined;
  private readonly unrouted: UnroutedMessages;
  private readonly health: Health;
  private readonly adjustment = new CoalescedTask(() => this.adjust());

  /** How many messages the broker has handed over. */
  deliveries = 0;
  private consumer: Consumer | undefined;
  private isDeclared = false;
  private isCutOff = false;
  private isStopping = false;

  constructor(
    readonly queue: Queue,
    private readonly context: WorkerContext,
    { runsHere, onPublished }: IntakeOptions,
  ) {
    const sharesQueue = queue.types.length > 1;
    const onChange = () => this.adjustIfNeeded();

    this.lanes = queue.types.map(
      (type) =>
        new Lane(type, context, {
          runsHere: runsHere(type),
          sharesQueue,
          keepsOrder: queue.isOrdered,
          onPublished,
          onChange,
          catchUp: () => this.unrouted.catchUp(),
        }),
    );
    this.soleLane = sharesQueue || queue.types[0]?.accept ? undefined : this.lanes[0];
    this.unrouted = new UnroutedMessages(queue, context);
    this.health = new Health(`Queue ${queue.name}`, context.log);
  }

  get problems(): string[] {
    const problems = [this.health, this.unrouted.health, ...this.lanes].flatMap((part) => part.problems);
    const isMissing = !this.isDeclared || (this.isWanted && !this.consumer?.attached);

    if (isMissing && !this.health.isFailing) problems.push(`Queue ${this.queue.name}: not attached to the broker`);
    return problems;
  }

  /** For each of its types, for how long it has been unable to run. */
  get holds(): [type: string, ms: number][] {
    return this.lanes.map(({ type, health }) => [type.name, health.ageMs]);
  }

  get heldTypes(): Hold[] {
    return this.lanes.flatMap((lane) => lane.hold ?? []);
  }

  /** It is attached, and holds nothing that would make the broker wait. */
  get awaitsDeliveries(): boolean {
    return this.isWanted && this.consumer?.attached === true && this.lanes.every(({ oldest }) => !oldest);
  }

  /** How long the oldest message that it holds has waited. */
  get waitedMs(): number {
    return Math.max(...this.lanes.map(({ oldest }) => oldest?.waitedMs ?? 0));
  }

  private get isWanted(): boolean {
    return !this.isCutOff && this.lanes.some((lane) => lane.wantsDeliveries);
  }

  /** For how long it has had the oldest of a type's messages that it holds. */
  heldMs(typeName: string): number {
    const oldest = this.lanes.find(({ type }) => type.name === typeName)?.oldest;
    return oldest ? performance.now() - oldest.receivedAt : 0;
  }

  onPoll(polled: PollResult): void {
    for (const lane of this.lanes) lane.onPoll(polled);
    this.unrouted.onPoll(polled);
    if (this.health.isFailing) this.adjustment.request();
  }

  /** Called after every poll, even a failed one, so that a type which has long been on hold releases its messages. */
  checkHold(isCutOff: boolean): void {
    this.isCutOff = isCutOff;
    this.adjustIfNeeded();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    // With no consumer there is nothing to settle, and an attempt to attach may be waiting for an absent broker.
    if (this.consumer) await this.adjustment.idle();
    await this.consumer?.stop();

    await within(DRAIN_BACKLOG_MS, Promise.all(this.lanes.map((lane) => lane.drain()))).catch(() => {});
    await this.detach();
  }

  private receive(delivery: Delivery): void {
    this.deliveries++;
    if (this.soleLane) {
      this.soleLane.add(delivery);
      return;
    }

    const found = route(this.queue.types, delivery);
    if (found.kind === 'accepted' && delivery.retried) this.unrouted.dropDeadLetterOf(delivery);
    if (found.kind === 'accepted') this.lanes.find((lane) => lane.type === found.type)?.add(delivery);
    else this.unrouted.add(delivery, found);
  }

  private adjustIfNeeded(): void {
    const isAsWanted = this.isDeclared && this.isWanted === (this.consumer !== undefined);
    if (!isAsWanted && !this.health.isFailing) this.adjustment.request();
  }

  private async adjust(): Promise<void> {
    if (this.isStopping) return;

    try {
      // The queue of a type that is disabled, held or run elsewhere must still be there for its producers.
      if (!this.isDeclared) await this.context.transport.declare(this.queue);
      this.isDeclared = true;

      if (this.isWanted && !this.consumer) {
        await this.attach();
      } else if (!this.isWanted && this.consumer) {
        await this.consumer.stop();
        await this.detach();
      }
      this.health.clear();
    } catch (error) {
      if (!this.isStopping) this.health.report(errorText(error));
    }
  }

  private async attach(): Promise<void> {
    if (this.isStopping) return;

    const { transport, batchSize } = this.context;
    const isSameForAll = this.queue.isOrdered && transport.kind === 'rabbitmq';
    const batches = Math.max(...this.lanes.map(({ batchesHeld }) => batchesHeld));

    const consumer = await transport.consume(this.queue, {
      prefetch: isSameForAll ? ORDERED_PREFETCH : batchSize * batches,
      exclusive: this.queue.isOrdered,
      onDelivery: (delivery) => {
        if (this.consumer || !this.isStopping) this.receive(delivery);
      },
    });

    if (this.isStopping) await consumer.stop().then(() => consumer.close());
    else this.consumer = consumer;
  }

  private async detach(): Promise<void> {
    await Promise.all([this.unrouted, ...this.lanes].map((part) => part.giveBack()));
    await this.consumer?.close();
    this.consumer = undefined;
    await Promise.all([this.unrouted, ...this.lanes].map((part) => part.recordAcks()));
  }
}
