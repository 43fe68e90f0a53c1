import type { Logger } from 'pino';
import { addressesIn } from './rabbitmq/dialer.js';
import { BrokerError, type Transport } from './transport.js';

/** Connects on first use, so a broker that is down shows as a `BrokerError` from the call that needed it. */
export async function openTransport(url: string, { log }: { log: Logger }): Promise<Transport> {
  const addresses = addressesIn(url);
  if (addresses) {
    const { RabbitTransport } = await import('./rabbitmq/rabbit-transport.js');
    return new RabbitTransport(addresses, log);
  }

  const protocol = URL.canParse(url) ? new URL(url).protocol : undefined;
  if (protocol === 'redis:' || protocol === 'rediss:') {
    const { BullTransport } = await import('./bullmq/bull-transport.js');
    return new BullTransport(url, log);
  }

  throw new BrokerError(
    'BROKER_URL must be a URL that starts with amqp://, amqps://, redis:// or rediss://. ' +
      'Percent-encode any special character in its password.',
  );
}
