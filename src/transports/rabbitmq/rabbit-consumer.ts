import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel } from 'amqplib';
import type { Logger } from 'pino';
import { Health } from '../../util/health.js';
import { attempt, type ConsumeOptions, type Consumer, type QueueSpec, reasonOf } from '../transport.js';
import { bestEffort, RETRY_MS, WakeSignal } from '../waiting.js';
import { BackPressure, type ConsumerLink, type ConsumerLinks } from './consumer-links.js';
import type { Permissions } from './permissions.js';
import type { RabbitPublisher } from './publisher.js';
import { Republisher } from './republisher.js';
import { Subscription } from './subscription.js';
import type { Topology } from './topology.js';

/** The lock goes when its channel closes, a moment before the queue has taken back that channel's deliveries. */
const HANDOVER_MS = 250;

/** RabbitMQ's answers when another connection, or another channel of this one, has the lock. */
const IS_TAKEN = /RESOURCE.LOCKED|in exclusive use/;

export interface RabbitBroker {
  readonly links: ConsumerLinks;
  readonly topology: Topology;
  readonly publisher: RabbitPublisher;
  readonly permissions: Permissions;
  readonly log: Logger;
}

/** Stays subscribed to a queue, whatever happens to the connection, the channel or the queue. */
export class RabbitConsumer implements Consumer {
  private readonly link: ConsumerLink;
  private readonly backPressure: BackPressure;
  private closing: Promise<void> | undefined;
  private readonly republisher: Republisher;
  private readonly health: Health;
  private readonly stopping = new WakeSignal();
  private subscription: Subscription | undefined;
  private isStandingBy = false;
  private isStopped = false;

  constructor(
    private readonly broker: RabbitBroker,
    private readonly queue: QueueSpec,
    private readonly options: ConsumeOptions,
  ) {
    const { topology, publisher, log } = broker;
    this.link = broker.links.take(queue.name);
    this.backPressure = new BackPressure(this.link.pause);
    this.health = new Health('Consuming', log.child({ queue: queue.name }), 'warn');
    this.republisher = new Republisher(
      topology,
      publisher,
      new Health('Moving retries and dead letters', log.child({ queue: queue.name }), 'warn'),
    );
  }

  get attached(): boolean {
    const isSubscribed =
      !this.isStopped && !this.health.isFailing && (this.isStandingBy || this.subscription?.isOpen === true);
    return isSubscribed && !this.republisher.isFailing && !this.broker.publisher.isBlocked;
  }

  async start(): Promise<this> {
    try {
      await this.broker.permissions.check(this.queue.name);
      await this.subscribe();
    } catch (error) {
      await this.close();
      throw error;
    }

    void this.staySubscribed();
    return this;
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    this.stopping.wake();
    this.backPressure.liftLimit();
    await this.subscription?.cancel();
  }

  close(): Promise<void> {
    this.closing ??= this.leave();
    return this.closing;
  }

  private async leave(): Promise<void> {
    await this.stop();
    await bestEffort(this.republisher.finished());
    await this.subscription?.close();
    await this.broker.links.giveBack(this.link);
  }

  private async staySubscribed(): Promise<void> {
    let failure: unknown = await this.subscription?.ended;

    while (!this.isStopped) {
      if (failure) this.health.report(reasonOf(failure));
      await this.stopping.sleep(RETRY_MS);
      if (this.isStopped) return;

      try {
        await this.subscribe();
        this.health.clear();
        failure = await this.subscription?.ended;
      } catch (error) {
        failure = error;
      }
    }
  }

  private subscribe(): Promise<void> {
    const { broker, queue, options } = this;

    return attempt(`consume from the queue "${queue.name}"`, async () => {
      this.subscription = undefined;
      if (options.exclusive && (await broker.topology.hasConsumer(queue.name))) return this.standBy();

      const mayLimitDeliveries = !(await broker.topology.declare(queue));
      const model = await this.link.connection.model();
      this.link.pause.fit(model);

      const channel = await model.createChannel();
      const subscription = new Subscription(channel, {
        queue,
        options,
        topology: broker.topology,
        republisher: this.republisher,
        backPressure: this.backPressure,
        mayLimitDeliveries,
      });
      if (options.exclusive && !(await lockQueue(channel, queue.name))) return this.standBy();
      if (this.isStopped) return subscription.close();

      this.isStandingBy = false;
      this.subscription = subscription;
      await subscription.start();
    });
  }

  private standBy(): void {
    this.isStandingBy = true;
  }
}

/**
 * Makes a channel the only one of Rowgate's that may consume from a queue, until it closes. False, with the channel
 * closed, if another has that right. Quorum queues have no exclusive consumers, so the lock is a queue of its own.
 */
async function lockQueue(channel: Channel, queue: string): Promise<boolean> {
  const lock = `${queue}.lock`;
  const closeIfDeleted = (message: unknown) => {
    if (message === null) channel.close().catch(() => {});
  };

  try {
    await channel.assertQueue(lock, { exclusive: true, autoDelete: true, durable: false });
    await channel.consume(lock, closeIfDeleted, { exclusive: true, noAck: true });
  } catch (error) {
    if (IS_TAKEN.test((error as Error).message)) return false;
    throw error;
  }

  await sleep(HANDOVER_MS);
  return true;
}
