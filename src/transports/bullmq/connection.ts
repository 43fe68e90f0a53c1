import { attempt, BrokerError } from '../broker-error.js';
import { Reopening } from '../reopening.js';
import { createClient, isCluster, type RedisClient } from './redis-client.js';
import { type LuaScript, QUEUE_KEYS } from './scripts/script.js';

/** A cluster places a key by what is between its first braces, if that is not empty. */
const HASH_TAG = /^[^{]*\{[^}]+\}/;

type Argument = string | number | Buffer;
type ScriptCommands = Record<string, ((args: Argument[]) => Promise<unknown>) | undefined>;

/** A connection that is made again when it is next needed. ioredis's own recovery would hide outages and resend. */
export class RedisConnection {
  /** BullMQ's option of that name. */
  readonly prefix: string;
  private readonly url: URL;
  private readonly current = new Reopening((onLost) =>
    attempt(`connect to Redis at ${this.url.host}`, () => this.connect(onLost)),
  );

  constructor(url: string) {
    this.url = new URL(url);
    this.prefix = this.url.searchParams.get('prefix') || 'bull';
  }

  /** What each key of the queue begins with. */
  keyPrefix(queue: string): string {
    if (queue.includes(':')) throw new BrokerError(`BullMQ does not allow a colon in a queue's name: "${queue}".`);

    const keyPrefix = `${this.prefix}:${queue}:`;
    if (!isCluster(this.url) || HASH_TAG.test(keyPrefix)) return keyPrefix;
    throw new BrokerError(
      `On Redis Cluster the keys of the queue "${queue}" need a hash tag. ` +
        'Add one that the producers use too, such as prefix={bull} in BROKER_URL.',
    );
  }

  client(): Promise<RedisClient> {
    return this.current.get();
  }

  /** Texts in the reply come as Buffers. */
  async run<Reply>(script: LuaScript, queue: string, args: readonly Argument[]): Promise<Reply> {
    const keyPrefix = this.keyPrefix(queue);
    const keys = QUEUE_KEYS.map((name) => keyPrefix + name);
    const client = await this.client();
    const commands = client as unknown as ScriptCommands;
    const command = `${script.name}Buffer`;

    if (!commands[command]) client.defineCommand(script.name, { lua: script.lua, numberOfKeys: keys.length });
    return (await commands[command]?.([...keys, keyPrefix, Date.now(), ...args])) as Reply;
  }

  async close(): Promise<void> {
    const client = await this.current.end();
    client?.disconnect();
  }

  private async connect(onLost: () => void): Promise<RedisClient> {
    const client = createClient(this.url);

    // `connect` rejects with "Connection is closed", and the cause comes as an event. A cluster's is inside that.
    let cause: unknown;
    client.on('error', (error: Error & { lastNodeError?: Error }) => {
      cause ??= error.lastNodeError ?? error;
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
