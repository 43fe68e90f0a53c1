import type { Logger } from 'pino';
import { BrokerError, DestinationRefused } from '../transport.js';
import type { Dialer } from './dialer.js';
import { RabbitPublisher } from './publisher.js';
import type { Topology } from './topology.js';

/** RabbitMQ checks the permission before it finds that there is no such queue, and returns the message. */
const PROBE = { routingKey: 'amq.rowgate-permission-check', body: Buffer.alloc(0), options: {} };

/** Tries at the start what a consumer needs only at its first retry or dead letter. */
export class Permissions {
  private mayPublish: Promise<void> | undefined;

  constructor(
    private readonly dialer: Dialer,
    private readonly topology: Topology,
    private readonly log: Logger,
  ) {}

  async check(queue: string): Promise<void> {
    this.mayPublish ??= this.tryPublishing().catch((error) => {
      this.mayPublish = undefined;
      throw error;
    });
    await this.mayPublish;

    // Not a refusal, because an administrator may have made the delay queues.
    if (!(await this.topology.mayMakeDelayQueues(queue))) {
      const missing = `the configure permission on "${queue}.delay.*"`;
      this.log.warn({ queue }, `The RabbitMQ user lacks ${missing}, so retries may have to wait in this worker`);
    }
  }

  /** On a connection that is then closed, because RabbitMQ blocks one that publishes while it is short of memory. */
  private async tryPublishing(): Promise<void> {
    const publisher = new RabbitPublisher(this.dialer);
    const outcome = await publisher.send('', [PROBE]).catch((error: unknown) => error);
    void publisher.close();

    // With any other failure there is no answer yet, but the consumer may be able to start.
    if (!(outcome instanceof DestinationRefused)) this.mayPublish = undefined;
    else if (outcome.isForbidden) {
      throw new BrokerError(
        'The RabbitMQ user may not write to the default exchange, through which retries and dead letters go. ' +
          'Add "amq\\.default" to its write permission.',
      );
    }
  }
}
