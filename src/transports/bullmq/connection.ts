import { Redis } from 'ioredis';
import { attempt, BrokerError } from '../broker-error.js';
import { Reopening } from '../reopening.js';
import type { Script } from './scripts/script.js';

/** A link that gives no answer for this long is taken for dead. */
const TIMEOUT_MS = 4000;

type Argument = string | number | Buffer;
type ScriptCommands = Record<string, ((args: Argument[]) => Promise<unknown>) | undefined>;

export function keyPrefix(queue: string): string {
  if (queue.includes(':')) throw new BrokerError(`BullMQ does not allow a colon in a queue's name: "${queue}".`);
  return `bull:${queue}:`;
}

/** A connection that is made again when it is next needed. ioredis's own recovery would hide outages and resend. */
export class RedisConnection {
  readonly #url: URL;
  readonly #client = new Reopening((onLost) =>
    attempt(`connect to Redis at ${this.#url.host}`, () => this.#connect(onLost)),
  );

  constructor(url: string) {
    this.#url = new URL(url);
  }

  client(): Promise<Redis> {
    return this.#client.get();
  }

  /** Texts in the reply come as Buffers. */
  async run<Reply>(script: Script, queue: string, args: readonly Argument[]): Promise<Reply> {
    const client = await this.client();
    const commands = client as unknown as ScriptCommands;
    const command = `${script.name}Buffer`;

    if (!commands[command]) client.defineCommand(script.name, { lua: script.lua, numberOfKeys: 0 });
    return (await commands[command]?.([keyPrefix(queue), Date.now(), ...args])) as Reply;
  }

  async close(): Promise<void> {
    const client = await this.#client.end();
    client?.disconnect();
  }

  async #connect(onLost: () => void): Promise<Redis> {
    const client = new Redis(this.#url.href, {
      lazyConnect: true,
      retryStrategy: null,
      enableOfflineQueue: false,
      // A Redis that is still loading then refuses commands, rather than keep the caller waiting.
      enableReadyCheck: false,
      connectTimeout: TIMEOUT_MS,
      socketTimeout: TIMEOUT_MS,
      disconnectTimeout: 0,
      // After a failover the address may lead to the new primary.
      reconnectOnError: (error) => error.message.includes('READONLY'),
    });

    // `connect` rejects with "Connection is closed", and the cause comes as an event.
    let cause: unknown;
    client.on('error', (error) => {
      cause ??= error;
    });
    client.on('end', onLost);

    await client.connect().catch((error) => {
      cause ??= error;
    });
    if (cause === undefined) return client;

    client.disconnect();
    throw cause;
  }
}
