import type { Logger } from 'pino';
import { groupBy } from '../../util/group-by.js';
import { Health } from '../../util/health.js';
import { OpenConsumers } from '../open-consumers.js';
import { PullConsumer } from '../pull/pull-consumer.js';
import {
  attempt,
  type ConsumeOptions,
  type Consumer,
  type Counted,
  type OutgoingMessage,
  type QueueSpec,
  queueOf,
  type Result,
  type Transport,
} from '../transport.js';
import { BullQueue, SoleBullQueue } from './bull-queue.js';
import { RedisConnection } from './connection.js';
import { jobArguments, readTicket } from './job-envelope.js';
import { ADD } from './scripts/add.js';
import { REPORT } from './scripts/report.js';

const JOBS_PER_CALL = 500;

/** A delayed job's score is its due time, multiplied by this. */
const SCORES_PER_MS = 0x1000;

/** What BullMQ's `Queue` writes. Dashboards find queues by the key that holds it. */
const EVENTS_KEPT = 10_000;

export class BullTransport implements Transport {
  readonly kind = 'bullmq';

  private readonly commands: RedisConnection;
  private readonly consumers = new OpenConsumers();

  constructor(
    private readonly url: string,
    private readonly log: Logger,
  ) {
    this.commands = new RedisConnection(url);
  }

  declare({ name }: QueueSpec): Promise<void> {
    return attempt(`declare the queue "${name}"`, async () => {
      const client = await this.commands.client();
      const meta = `${this.commands.keyPrefix(name)}meta`;
      // Asks first, because a full Redis refuses the write and needs its consumers most.
      if (!(await client.exists(meta))) await client.hsetnx(meta, 'opts.maxLenEvents', EVENTS_KEPT);
    });
  }

  async consume(spec: QueueSpec, options: ConsumeOptions): Promise<Consumer> {
    const links = { commands: this.commands, waiting: new RedisConnection(this.url), log: this.log };
    const queue = options.exclusive ? new SoleBullQueue(links, spec) : new BullQueue(links, spec);

    await this.declare(spec);
    await attempt(`consume from the queue "${spec.name}"`, () => queue.reclaim());
    return this.consumers.add(
      new PullConsumer(queue, options, new Health('Consuming', this.log.child({ queue: spec.name }), 'warn')).start(),
    );
  }

  async publish(messages: readonly OutgoingMessage[]): Promise<void> {
    for (const [queue, group] of groupBy(messages, queueOf)) {
      for (let start = 0; start < group.length; start += JOBS_PER_CALL) {
        const args = group.slice(start, start + JOBS_PER_CALL).flatMap(jobArguments);
        await attempt(`publish to the queue "${queue}"`, () => this.commands.run(ADD, queue, args));
      }
    }
  }

  async report(usualQueue: string, results: readonly Result[]): Promise<string[]> {
    const jobs = results.map((result) => ({ ...result, ...readTicket(result.ticket) }));
    const held: string[] = [];

    for (const [queue, group] of groupBy(jobs, (job) => job.queue || usualQueue)) {
      for (let start = 0; start < group.length; start += JOBS_PER_CALL) {
        const args = [JSON.stringify(group.slice(start, start + JOBS_PER_CALL))];
        const run = () => this.commands.run<Buffer[]>(REPORT, queue, args);
        held.push(...(await attempt(`finish jobs of the queue "${queue}"`, run)).map(String));
      }
    }
    return held;
  }

  count(queue: string, which: Counted): Promise<number> {
    return attempt(`count the queue "${queue}"`, async () => {
      const prefix = this.commands.keyPrefix(queue);
      const client = await this.commands.client();
      if (which === 'dead') return client.zcard(`${prefix}failed`);

      const counts = await Promise.all([
        client.llen(`${prefix}wait`),
        client.llen(`${prefix}paused`),
        client.zcard(`${prefix}prioritized`),
        client.zcount(`${prefix}delayed`, '-inf', Date.now() * SCORES_PER_MS),
      ]);
      return counts.reduce((sum, count) => sum + count);
    });
  }

  async close(): Promise<void> {
    await this.consumers.closeAll();
    await this.commands.close();
  }
}
