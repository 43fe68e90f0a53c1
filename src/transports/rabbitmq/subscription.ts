import type { Channel, Message } from 'amqplib';
import { type Disposition, SettlingDelivery } from '../settling-delivery.js';
import { type AckListener, type ConsumeOptions, type QueueSpec, reasonOf } from '../transport.js';
import { bestEffort } from '../waiting.js';
import { AckConfirmer, Acknowledger } from './acknowledger.js';
import type { BackPressure } from './consumer-links.js';
import { deadCopy, deliveryCount, receivedMessageOf, workingCopy } from './envelope.js';
import type { Publication } from './publisher.js';
import type { Republisher } from './republisher.js';
import { deadQueue, delayQueue, mainQueue, type QueueDeclaration, type Topology } from './topology.js';

const CONSUMER_TAG = 'rowgate';
const HIGHEST_PREFETCH = 65_535;

const IS_STREAM =
  'it is a stream, which does not keep track of what has been handled. ' +
  'Give the type a queue of its own, and bind that to the exchange that feeds the stream.';

/** Half of RabbitMQ 4's default delivery limit. A fresh copy starts the count again. */
const RENEW_AFTER_DELIVERIES = 10;
/** The copy goes to the back of the queue, so where order counts it is made as late as can be. */
const RENEW_LATE = 18;

export interface SubscriptionSetup {
  readonly queue: QueueSpec;
  readonly options: ConsumeOptions;
  readonly topology: Topology;
  readonly republisher: Republisher;
  readonly backPressure: BackPressure;
  readonly mayLimitDeliveries: boolean;
}

/** Consuming on one channel, for as long as that lasts. A delivery can be settled only on the channel it came from. */
export class Subscription {
  /** Resolves to the reason, once the channel has closed. */
  readonly ended: Promise<Error>;
  isOpen = true;

  private readonly acknowledger: Acknowledger;
  /** Setting the prefetch again is a request that needs no permission and changes nothing. */
  private readonly confirmer = new AckConfirmer(() => this.setPrefetch());
  private reason = new Error('The connection to RabbitMQ was lost');
  private copyingBytes = 0;
  private isStopping = false;
  private isLeavingRest = false;
  private isCancelled = false;

  constructor(
    private readonly channel: Channel,
    private readonly setup: SubscriptionSetup,
  ) {
    this.acknowledger = new Acknowledger(channel, this.confirmer);

    channel.on('error', (error: Error) => {
      this.reason = error;
    });
    this.ended = new Promise((resolve) => {
      channel.on('close', () => {
        this.isOpen = false;
        this.countCopying(-this.copyingBytes);
        this.confirmer.wake();
        resolve(this.reason);
      });
    });
  }

  get queue(): string {
    return this.setup.queue.name;
  }

  followAck(message: Message, listener: AckListener): void {
    if (this.isOpen) this.acknowledger.follow(message, listener);
  }

  async checkLink(): Promise<boolean> {
    // No answer can pass a socket that is paused.
    return this.setup.backPressure.isOverfull || (await this.confirmer.isAnswering()) || !this.isOpen;
  }

  async start(): Promise<void> {
    const { queue } = this.setup;
    await this.setPrefetch();

    try {
      // 0 is the default priority. It is named because a stream refuses any, and nothing else in AMQP tells one apart.
      const consuming = { consumerTag: CONSUMER_TAG, arguments: { 'x-priority': 0 } };
      await this.channel.consume(queue.name, (message) => this.onMessage(message), consuming);
    } catch (error) {
      throw /rabbit_stream_queue/.test(reasonOf(error)) ? new Error(IS_STREAM) : error;
    }
  }

  /** What is already on its way is still handed over, since giving it back would mark it as redelivered. */
  async cancel(): Promise<void> {
    this.isStopping = true;
    if (!this.isCancelled) await bestEffort(this.channel.cancel(CONSUMER_TAG));
    this.isCancelled = true;
  }

  async close(): Promise<void> {
    this.acknowledger.flush();
    this.isOpen = false;
    await bestEffort(this.confirmer.finish());
    await bestEffort(this.channel.close());
  }

  private setPrefetch(): Promise<unknown> {
    return this.channel.prefetch(Math.min(this.setup.options.prefetch, HIGHEST_PREFETCH));
  }

  private onMessage(message: Message | null): void {
    if (message === null) {
      this.reason = new Error('RabbitMQ cancelled the consumer, as it does when the queue is deleted');
      void this.close();
      return;
    }

    this.acknowledger.hold(message);
    const { mayLimitDeliveries, options, backPressure } = this.setup;
    // Once one message is left for redelivery, all later ones must be too, or they would overtake it.
    this.isLeavingRest ||= this.isStopping && backPressure.isOverfull;
    if (this.isCancelled || this.isLeavingRest) return;

    if (mayLimitDeliveries && deliveryCount(message) >= (options.exclusive ? RENEW_LATE : RENEW_AFTER_DELIVERIES)) {
      this.sendBack(message, 0, undefined);
    } else {
      backPressure.count(message.content.length);
      options.onDelivery(new SettlingDelivery(receivedMessageOf(message), message, this.settle, this));
    }
  }

  private readonly settle = (message: Message, disposition: Disposition): void => {
    this.setup.backPressure.count(-message.content.length);
    if (!this.isOpen) return;

    if (disposition.kind === 'ack') this.acknowledger.ack(message);
    else if (disposition.kind === 'dead') this.deadLetter(message, disposition.reason);
    else if (disposition.kind === 'retry') this.sendBack(message, disposition.delayMs, disposition.mark);
    else this.acknowledger.requeue(message);
  };

  private deadLetter(message: Message, reason: string): void {
    const { name, retentionMs } = this.setup.queue;
    const target = deadQueue(name);
    this.move(message, target, deadCopy(message, target.name, reason, retentionMs));
  }

  private sendBack(message: Message, delayMs: number, mark: string | undefined): void {
    const { name } = this.setup.queue;
    const target = delayMs > 0 ? delayQueue(name, delayMs) : mainQueue(name);
    this.move(message, target, workingCopy(message, target.name, mark), delayMs);
  }

  /** @param delayMs if the copy cannot be made, the original goes back to its queue once it has waited this out here */
  private move(original: Message, target: QueueDeclaration, publication: Publication, delayMs = 0): void {
    const dueAt = delayMs > 0 ? performance.now() + delayMs : Number.POSITIVE_INFINITY;
    let isHeld = true;

    const settle = (how: 'ack' | 'requeue'): void => {
      isHeld = false;
      if (this.isOpen) this.countCopying(-original.content.length);
      this.acknowledger[how](original);
    };

    this.countCopying(original.content.length);
    const { republisher, topology, queue } = this.setup;
    republisher.add(topology.companionQueue(queue, target), {
      publication,
      isWanted: () => this.isOpen && isHeld,
      onConfirmed: () => settle('ack'),
      onFailed: () => performance.now() >= dueAt && settle('requeue'),
    });
  }

  /** A body stays in memory until its copy is confirmed. */
  private countCopying(bytes: number): void {
    this.copyingBytes += bytes;
    this.setup.backPressure.count(bytes);
  }
}
