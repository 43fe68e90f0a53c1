import type { Channel } from 'amqplib';
import { attempt, type QueueSpec } from '../transport.js';
import type { RabbitConnection } from './connection.js';

export const ACCESS_REFUSED = 403;
export const NOT_FOUND = 404;
const PRECONDITION_FAILED = 406;

/** RabbitMQ 4 drops a message after 20 deliveries by default, and 3.x does not read -1 as "no limit". */
const NO_DELIVERY_LIMIT = 2 ** 31 - 1;

/** RabbitMQ refuses a time to live of more than ten years. */
export const LONGEST_TTL_MS = 315_360_000_000;

/** Each different delay makes a queue, so delays are rounded up to these, times a power of ten: 1.3 s becomes 1.5 s. */
const DELAY_STEPS = [100, 120, 150, 200, 250, 300, 400, 500, 600, 800, 1000];

const QUORUM = { 'x-queue-type': 'quorum', 'x-delivery-limit': NO_DELIVERY_LIMIT };
const CLASSIC = { 'x-queue-type': 'classic' };

/**
 * RabbitMQ 3 reserves three open files for each quorum queue, and none for a classic one. With their dead and delay
 * queues, more than this many could use up the usual 1,024.
 */
export const MANY_QUEUES = 32;

export interface QueueDeclaration {
  readonly name: string;
  readonly arguments: Readonly<Record<string, unknown>>;
  /** For a queue that can be a classic one, because Postgres has its messages too or will soon take them. */
  readonly classicArguments?: Readonly<Record<string, unknown>>;
}

export function mainQueue(queue: string): QueueDeclaration {
  // A policy can still impose a delivery limit or a time to live. What it removes is then kept.
  return { name: queue, arguments: { ...QUORUM, ...deadLetteringAtLeastOnceTo(deadQueue(queue).name) } };
}

export function deadQueue(queue: string): QueueDeclaration {
  return { name: `${queue}.dead`, arguments: QUORUM, classicArguments: CLASSIC };
}

/** Each holds one fixed delay, because RabbitMQ expires messages only at the head of a queue. */
export function delayQueue(queue: string, delayMs: number): QueueDeclaration {
  const scale = 10 ** Math.max(0, Math.floor(Math.log10(delayMs)) - 2);
  const step = DELAY_STEPS.find((candidate) => candidate * scale >= delayMs) as number;
  const ttl = Math.min(step * scale, LONGEST_TTL_MS);

  return {
    name: `${queue}.delay.${ttl}`,
    arguments: { ...QUORUM, ...deadLetteringAtLeastOnceTo(queue), 'x-message-ttl': ttl },
    // A crash can lose a message on its way out of a classic queue. The retry then runs from Postgres, a little late.
    classicArguments: { ...CLASSIC, ...deadLetteringTo(queue), 'x-message-ttl': ttl },
  };
}

function deadLetteringTo(queue: string) {
  return { 'x-dead-letter-exchange': '', 'x-dead-letter-routing-key': queue };
}

function deadLetteringAtLeastOnceTo(queue: string) {
  return {
    ...deadLetteringTo(queue),
    'x-dead-letter-strategy': 'at-least-once',
    // Without this, RabbitMQ silently falls back to at-most-once.
    'x-overflow': 'reject-publish',
  };
}

export class Topology {
  private readonly declaring = new Map<string, Promise<boolean>>();

  /** @param isCluster a classic queue lives on one node, so none is made where there are known to be several */
  constructor(
    private readonly connection: RabbitConnection,
    private readonly isCluster: boolean,
  ) {}

  /** The form that a dead or delay queue takes beside this main queue. */
  companionQueue({ queueCount = 1 }: QueueSpec, queue: QueueDeclaration): QueueDeclaration {
    const isClassic = queueCount > MANY_QUEUES && !this.isCluster;
    return { name: queue.name, arguments: (isClassic && queue.classicArguments) || queue.arguments };
  }

  /** Resolves to whether the queue has Rowgate's arguments, and so no delivery limit. */
  async declare(queue: QueueSpec): Promise<boolean> {
    const { name, bind } = queue;
    const isOurs = await this.ensure(mainQueue(name));
    await this.ensure(this.companionQueue(queue, deadQueue(name)));

    for (const { exchange, routingKey, exchangeType = 'topic' } of bind) {
      await attempt(`bind the queue "${name}" to the exchange "${exchange}"`, async () => {
        const found = await this.unlessMissing((channel) => channel.checkExchange(exchange));
        await this.connection.withChannel(async (channel) => {
          if (!found) await channel.assertExchange(exchange, exchangeType, { durable: true });
          await channel.bindQueue(name, exchange, routingKey);
        });
      });
    }
    return isOurs;
  }

  /** Resolves to false for a queue that was there with other arguments, or that this user may not configure. */
  ensure(queue: QueueDeclaration): Promise<boolean> {
    // RabbitMQ answers a second declaration before the first has started the queue, and drops whoever then reads it.
    const declared =
      this.declaring.get(queue.name) ?? this.declareOne(queue).finally(() => this.declaring.delete(queue.name));
    this.declaring.set(queue.name, declared);
    return declared;
  }

  private declareOne({ name, arguments: args }: QueueDeclaration): Promise<boolean> {
    return attempt(`declare the queue "${name}"`, async () => {
      try {
        await this.connection.withChannel((channel) => channel.assertQueue(name, { durable: true, arguments: args }));
        return true;
      } catch (error) {
        // The answer for a classic queue whose node is down. Only what uses that queue need wait for it.
        if (codeOf(error) === NOT_FOUND) return false;

        const mayExist = codeOf(error) === PRECONDITION_FAILED || codeOf(error) === ACCESS_REFUSED;
        if (mayExist && (await this.unlessMissing((channel) => channel.checkQueue(name)))) return false;
        throw error;
      }
    });
  }

  /** Deleting a queue that cannot exist needs the same permission, and changes nothing. */
  async mayMakeDelayQueues(queue: string): Promise<boolean> {
    const deleting = this.connection.withChannel((channel) => channel.deleteQueue(`${queue}.delay.0`));
    return codeOf(await deleting.catch((error: unknown) => error)) !== ACCESS_REFUSED;
  }

  async count(queue: string): Promise<number> {
    return (await this.unlessMissing((channel) => channel.checkQueue(queue)))?.messageCount ?? 0;
  }

  async hasConsumer(queue: string): Promise<boolean> {
    return ((await this.unlessMissing((channel) => channel.checkQueue(queue)))?.consumerCount ?? 0) > 0;
  }

  private async unlessMissing<T>(check: (channel: Channel) => Promise<T>): Promise<T | undefined> {
    try {
      return await this.connection.withChannel(check);
    } catch (error) {
      if (codeOf(error) === NOT_FOUND) return undefined;
      throw error;
    }
  }
}

export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown }).code;
}
