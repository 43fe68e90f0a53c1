import type { Logger } from 'pino';
import { groupBy } from '../../values/group-by.js';
import { attempt } from '../broker-error.js';
import { OpenConsumers } from '../open-consumers.js';
import { Outage } from '../outage.js';
import { PullConsumer } from '../pull/pull-consumer.js';
import { queueOf } from '../queue-of.js';
import type { ConsumeOptions, Consumer, Counted, OutgoingMessage, QueueSpec, Transport } from '../transport.js';
import { BullQueue } from './bull-queue.js';
import { keyPrefix, RedisConnection } from './connection.js';
import { jobArguments } from './job-envelope.js';
import { ADD } from './scripts/add.js';
import { SoleBullQueue } from './sole-queue.js';

const JOBS_PER_ADD = 500;

/** What BullMQ's `Queue` writes. Dashboards find queues by the key that holds it. */
const EVENTS_KEPT = 10_000;

export class BullTransport implements Transport {
  readonly kind = 'bullmq';
  readonly #url: string;
  readonly #commands: RedisConnection;
  readonly #consumers = new OpenConsumers();

  constructor(
    url: string,
    private readonly log: Logger,
  ) {
    this.#url = url;
    this.#commands = new RedisConnection(url);
  }

  declare({ name }: QueueSpec): Promise<void> {
    return attempt(`declare the queue "${name}"`, async () => {
      const client = await this.#commands.client();
      const meta = `${keyPrefix(name)}meta`;
      // Asks first, because a full Redis refuses the write and needs its consumers most.
      if (!(await client.exists(meta))) await client.hsetnx(meta, 'opts.maxLenEvents', EVENTS_KEPT);
    });
  }

  async consume(spec: QueueSpec, options: ConsumeOptions): Promise<Consumer> {
    const links = { commands: this.#commands, waiting: new RedisConnection(this.#url), log: this.log };
    const queue = options.alone ? new SoleBullQueue(links, spec) : new BullQueue(links, spec);

    await this.declare(spec);
    await attempt(`consume from the queue "${spec.name}"`, () => queue.reclaim());
    return this.#consumers.add(new PullConsumer(queue, options, new Outage(this.log, spec.name, 'Consuming')).start());
  }

  async publish(messages: readonly OutgoingMessage[]): Promise<void> {
    for (const [queue, group] of groupBy(messages, queueOf)) {
      for (let start = 0; start < group.length; start += JOBS_PER_ADD) {
        const args = group.slice(start, start + JOBS_PER_ADD).flatMap(jobArguments);
        await attempt(`publish to the queue "${queue}"`, () => this.#commands.run(ADD, queue, args));
      }
    }
  }

  count(queue: string, which: Counted): Promise<number> {
    return attempt(`count the queue "${queue}"`, async () => {
      const prefix = keyPrefix(queue);
      const client = await this.#commands.client();
      if (which === 'dead') return client.zcard(`${prefix}failed`);

      const [plain, prioritized] = await Promise.all([
        client.llen(`${prefix}wait`),
        client.zcard(`${prefix}prioritized`),
      ]);
      return plain + prioritized;
    });
  }

  async close(): Promise<void> {
    await this.#consumers.closeAll();
    await this.#commands.close();
  }
}
