import type { ServerName } from '../server-names.js';
import { until } from '../wait.js';

const START_MS = 120_000;

/** An open port is not enough: each server refuses work for a while after it begins to listen. */
const GREETINGS: Record<ServerName, (url: string) => Promise<void>> = {
  async postgres(url) {
    const { default: pg } = await import('pg');
    const client = new pg.Client(url);
    await client.connect();
    await client.end();
  },

  async rabbitmq(url) {
    const { connect } = await import('amqplib');
    await (await connect(url)).close();
  },

  async redis(url) {
    const { Redis } = await import('ioredis');
    // `connect` resolves once Redis has loaded its data, and rejects with whatever the listener would hear.
    const client = new Redis(url, { lazyConnect: true, retryStrategy: () => null }).on('error', () => {});
    await client.connect();
    await client.quit();
  },
};

/** Waits until the server takes work. `assertAlive` throws when there is no point in waiting on. */
export async function untilAnswering(name: ServerName, url: string, assertAlive = () => {}): Promise<void> {
  let lastError: unknown;

  await until(
    () => `${name} answers (${lastError})`,
    async () => {
      assertAlive();
      try {
        await GREETINGS[name](url);
        return true;
      } catch (error) {
        lastError = error;
        return false;
      }
    },
    START_MS,
  );
}
