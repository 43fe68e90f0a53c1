import { Unpublishable } from './broker-error.js';
import type { OutgoingMessage } from './transport.js';

/** Where a message goes on a broker that has only queues. */
export function queueOf({ destination }: OutgoingMessage): string {
  if ('queue' in destination) return destination.queue;
  throw new Unpublishable(`Cannot publish to the exchange "${destination.exchange}": only RabbitMQ has exchanges.`);
}
