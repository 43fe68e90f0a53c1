import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { BrokerError } from '../broker-error.js';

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
export function createClient(url: URL): RedisClient {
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
