import { type ChannelModel, connect } from 'amqplib';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import type { ServerName } from './server-names.js';
import { until } from './wait.js';

export type BrokerKind = 'rabbitmq' | 'bullmq';

export const BROKERS: readonly BrokerKind[] = ['rabbitmq', 'bullmq'];
export const SERVER_OF: Record<BrokerKind, ServerName> = { rabbitmq: 'rabbitmq', bullmq: 'redis' };

export interface TestMessage {
  readonly id?: string;
  /** Sent as JSON. On RabbitMQ a Buffer is sent as it is. */
  readonly body: unknown;
  /** AMQP's type property, BullMQ's job name. */
  readonly name?: string;
  /** RabbitMQ only, as are the headers. */
  readonly contentType?: string;
  readonly contentEncoding?: string;
  readonly headers?: Record<string, unknown>;
}

/** Uses a broker as a user's own service would: through the plain client, with none of Rowgate's code. */
export interface Producer {
  /** Makes the queue if it is missing. */
  declare(queue: string): Promise<void>;
  /** Resolves once the broker has the messages. */
  publish(queue: string, messages: readonly TestMessage[]): Promise<void>;
  /** The messages that are ready for a consumer. */
  waiting(queue: string): Promise<number>;
  dead(queue: string): Promise<number>;
  /** Deletes the queue, with its dead letters. */
  remove(queue: string): Promise<void>;
  close(): Promise<void>;
}

export async function openProducer(kind: BrokerKind, url: string): Promise<Producer> {
  return kind === 'rabbitmq' ? rabbitProducer(await connect(url, { noDelay: true })) : bullProducer(url);
}

async function rabbitProducer(connection: ChannelModel): Promise<Producer> {
  // A call that is under way, or made later, rejects with the same error.
  connection.on('error', () => {});
  const channel = (await connection.createConfirmChannel()).on('error', () => {});
  const declared = new Set<string>();
  const accepting = new Set<string>();

  /** Undefined for a missing queue. The question closes its channel in that case, so each has its own. */
  async function messageCount(queue: string): Promise<number | undefined> {
    const probe = (await connection.createChannel()).on('error', () => {});
    try {
      const reply = await probe.checkQueue(queue);
      await probe.close();
      return reply.messageCount;
    } catch (error) {
      if ((error as { code?: number }).code === 404) return undefined;
      throw error;
    }
  }

  async function declare(queue: string): Promise<void> {
    if (declared.has(queue)) return;

    const isMissing = (await messageCount(queue)) === undefined;
    if (isMissing) await create(queue);
    declared.add(queue);
  }

  /** A worker may have made the queue meanwhile, with arguments of its own. That too closes the channel. */
  async function create(queue: string): Promise<void> {
    const own = (await connection.createChannel()).on('error', () => {});
    try {
      await own.assertQueue(queue, { durable: true, arguments: { 'x-queue-type': 'quorum' } });
      await own.close();
    } catch (error) {
      if ((error as { code?: number }).code !== 406) throw error;
    }
  }

  function send(queue: string, messages: readonly TestMessage[]): Promise<void> {
    for (const { id, body, name, contentType = 'application/json', ...properties } of messages) {
      const bytes = Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
      channel.sendToQueue(queue, bytes, { persistent: true, messageId: id, type: name, contentType, ...properties });
    }
    return channel.waitForConfirms();
  }

  return {
    declare,
    async publish(queue, messages) {
      await declare(queue);

      // A quorum queue that a worker has only just declared refuses messages until it has started.
      const first = accepting.has(queue) ? [] : messages.slice(0, 1);
      if (first.length > 0)
        await until(`${queue} takes messages`, () => send(queue, first).then(() => true, unlessNacked));
      if (first.length > 0) accepting.add(queue);
      await send(queue, messages.slice(first.length));
    },
    waiting: async (queue) => (await messageCount(queue)) ?? 0,
    dead: async (queue) => (await messageCount(`${queue}.dead`)) ?? 0,
    async remove(queue) {
      declared.delete(queue);
      accepting.delete(queue);
      await channel.deleteQueue(queue);
      await channel.deleteQueue(`${queue}.dead`);
    },
    close: () => connection.close(),
  };
}

function unlessNacked(error: Error): false {
  if (error.message !== 'message nacked') throw error;
  return false;
}

function bullProducer(url: string): Producer {
  const connection = new Redis(url);
  const queues = new Map<string, Queue>();

  function queueNamed(name: string): Queue {
    const queue = queues.get(name) ?? new Queue(name, { connection });
    queues.set(name, queue);
    return queue;
  }

  return {
    declare: async (queue) => void (await queueNamed(queue).waitUntilReady()),
    async publish(queue, messages) {
      const jobs = messages.map(({ id, body, name = queue }) => ({ name, data: body, opts: { jobId: id } }));
      await queueNamed(queue).addBulk(jobs);
    },
    waiting: (queue) => queueNamed(queue).getWaitingCount(),
    dead: (queue) => queueNamed(queue).getFailedCount(),
    remove: (queue) => queueNamed(queue).obliterate({ force: true }),
    async close() {
      await Promise.all([...queues.values()].map((queue) => queue.close()));
      await connection.quit();
    },
  };
}
