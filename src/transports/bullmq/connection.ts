import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { Reopening } from '../reopening.js';
import { attempt, BrokerError } from '../transport.js';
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

/** A link that gives no answer for this long is taken for dead. */
const TIMEOUT_MS = 4000;
const REDIS_PORT = 6379;
const SENTINEL_PORT = 26379;

export type RedisClient = Redis | Cluster;

const TIMEOUTS = { connectTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS, disconnectTimeout: 0 };

const ONE_SERVER = {
  ...TIMEOUTS,
  lazyConnect: true,
  retryStrategy: null,
  enableOfflineQueue: false,
  // A Redis that is still loading then refuses commands, rather than keep the caller waiting.
  enableReadyCheck: false,
  // After a failover the address may lead to the new primary.
  reconnectOnError: (error: Error) => error.message.includes('READONLY'),
} satisfies RedisOptions;

export function isCluster(url: URL): boolean {
  return url.searchParams.get('cluster') === 'true';
}

/**
 * A client that has yet to connect, for one server, for the primary that sentinels name, or for a cluster. It neither
 * reconnects nor sends a command twice.
 */
function createClient(url: URL): RedisClient {
  const primaryName = url.searchParams.get('sentinel');
  const tls = url.protocol === 'rediss:' ? {} : undefined;

  if (isCluster(url)) {
    const credentials = { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
    return new Cluster(nodesOf(url, REDIS_PORT), {
      lazyConnect: true,
      clusterRetryStrategy: null,
      enableReadyCheck: false,
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
      slotsRefreshTimeout: TIMEOUT_MS,
      // A certificate is for the name, so that must not be replaced by its address.
      dnsLookup: (host, resolved) => resolved(null, host),
      redisOptions: { ...TIMEOUTS, ...credentials, enableReadyCheck: false, ...(tls && { tls }) },
    });
  }
  if (!primaryName) return new Redis(url.href, ONE_SERVER);

  return new Redis(url.href, {
    ...ONE_SERVER,
    name: primaryName,
    sentinels: nodesOf(url, SENTINEL_PORT),
    sentinelRetryStrategy: () => null,
    sentinelCommandTimeout: TIMEOUT_MS,
    // A primary that has been replaced takes writes, and loses them, until it is told so.
    failoverDetector: true,
    ...(tls && { tls, sentinelTLS: tls, enableTLSForSentinelMode: true }),
  });
}

/** The URL's own address, and those of its `node` parameters. */
function nodesOf(url: URL, defaultPort: number): { host: string; port: number }[] {
  return [url.host, ...url.searchParams.getAll('node')].map((address) => {
    if (!URL.canParse(`redis://${address}`)) throw new BrokerError('In BROKER_URL, each "node" must be HOST:PORT.');

    const { hostname, port } = new URL(`redis://${address}`);
    return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) || defaultPort };
  });
}
