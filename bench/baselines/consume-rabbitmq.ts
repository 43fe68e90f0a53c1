import { once } from 'node:events';
import { type ConsumeMessage, connect } from 'amqplib';
import { RETRY_DELAY_SECONDS, TryLater } from '../workloads/workload.js';
import type { Applier } from './apply.js';
import type { Settings } from './settings.js';

// Enough in hand that no connection ever waits for the broker.
const PREFETCH = 200;

/** Gives the applier each message of the queue, until SIGTERM. */
export async function consumeRabbitmq(settings: Settings, applier: Applier): Promise<void> {
  const { queue, retryQueue } = settings;
  const deadQueue = `${queue}.dead`;

  const connection = await connect(settings.brokerUrl, { noDelay: true });
  const channel = await connection.createConfirmChannel();

  const quorum = { 'x-queue-type': 'quorum' };
  await channel.assertQueue(deadQueue, { arguments: quorum });
  await channel.assertQueue(retryQueue, {
    arguments: quorum,
    messageTtl: RETRY_DELAY_SECONDS * 1000,
    deadLetterExchange: '',
    deadLetterRoutingKey: queue,
  });

  function copyTo(destination: string, { content, properties }: ConsumeMessage, reason: string): Promise<void> {
    const options = { persistent: true, messageId: properties.messageId, headers: { reason } };
    return new Promise((resolve, reject) => {
      channel.sendToQueue(destination, content, options, (error) => (error ? reject(error) : resolve()));
    });
  }

  async function handle(message: ConsumeMessage): Promise<void> {
    try {
      await applier.apply(message.properties.messageId, JSON.parse(message.content.toString()));
    } catch (error) {
      await copyTo(error instanceof TryLater ? retryQueue : deadQueue, message, String(error));
    }
    channel.ack(message);
  }

  const inFlight = new Set<Promise<unknown>>();
  await channel.prefetch(PREFETCH);
  const { consumerTag } = await channel.consume(queue, (message) => {
    if (!message) throw new Error('The broker cancelled the consumer.');
    const handling: Promise<unknown> = handle(message).then(() => inFlight.delete(handling));
    inFlight.add(handling);
  });

  await once(process, 'SIGTERM');
  await channel.cancel(consumerTag);
  await Promise.all(inFlight);
  await channel.close();
  await Promise.all([connection.close(), applier.close()]);
}
