import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, LOOPBACK } from '../ports.js';
import { until } from '../wait.js';
import { obtainBinaries } from './binaries.js';
import { startDaemon } from './daemon.js';
import { type LocalServer, startLocalServer } from './local-server.js';

export const PRIMARY_NAME = 'jobs';

/** A sentinel whose process has been held up does nothing for the next 30 seconds. */
const FAILOVER_MS = 120_000;
/** Only `failOver` replaces the primary, however long it takes to restart. */
const DOWN_AFTER_MS = 3_600_000;

type Sentinel = Pick<LocalServer, 'url' | 'remove'>;

/** A primary and its replica, which a sentinel has trade places at each failover. */
export class RedisPair {
  /** Both servers, in an order that stays the same. */
  readonly urls: readonly string[];

  private constructor(
    public primary: LocalServer,
    private replica: LocalServer,
    readonly sentinel: Sentinel,
    private readonly args: readonly string[],
  ) {
    this.urls = [primary.url, replica.url];
  }

  static async start(moreArgs: readonly string[] = []): Promise<RedisPair> {
    const args = ['--repl-diskless-sync-delay', '0', ...moreArgs];
    const primary = await startLocalServer('redis', { durable: false, args });
    const replica = await startReplica(primary, args);
    const pair = new RedisPair(primary, replica, await startSentinel(primary), args);

    await until('the sentinel answers', () => pair.askSentinel('GET-MASTER-ADDR-BY-NAME'));
    return pair;
  }

  /** Ends the primary as a crash would, has the sentinel promote the replica, and starts a new one at the old address. */
  async failOver(): Promise<void> {
    const { primary: old, replica: next, args } = this;

    // Redis replicates after it has answered. What the replica lacked would be lost, whatever its clients did.
    await until('the replica is linked, and has its own file', async () => {
      const info = await infoOf(next);
      return (
        info.master_link_status === 'up' && info.aof_rewrite_in_progress === '0' && info.aof_rewrite_scheduled === '0'
      );
    });
    await commandOnce(old.url, 'CLIENT', 'PAUSE', FAILOVER_MS, 'WRITE');
    const { master_repl_offset: offset } = await infoOf(old);
    await until('the replica is in step', async () => Number((await infoOf(next)).slave_repl_offset) >= Number(offset));
    await old.remove();

    await until('the sentinel begins a failover', () => this.askSentinel('FAILOVER'), FAILOVER_MS);
    const isReplaced = async () => String(await this.askSentinel('MASTER')).includes(`,port,${portOf(next)},`);
    await until('the sentinel has a new primary', isReplaced, FAILOVER_MS);

    this.primary = next;
    this.replica = await startReplica(next, args, portOf(old));
  }

  async remove(): Promise<void> {
    await Promise.all([this.sentinel, this.primary, this.replica].map((server) => server.remove()));
  }

  /** False if it refuses. */
  private askSentinel(command: string): Promise<unknown> {
    return commandOnce(this.sentinel.url, 'SENTINEL', command, PRIMARY_NAME).catch(() => false);
  }
}

/** It is told by a command, so that it does not follow again when it restarts as a primary. */
async function startReplica(primary: LocalServer, args: readonly string[], port?: number): Promise<LocalServer> {
  const replica = await startLocalServer('redis', { durable: false, args, ...(port && { port }) });
  await commandOnce(replica.url, 'REPLICAOF', LOOPBACK, portOf(primary));
  await until('the replica is linked', async () => (await infoOf(replica)).master_link_status === 'up');
  return replica;
}

async function startSentinel(primary: LocalServer): Promise<Sentinel> {
  const [folder, port] = await Promise.all([mkdtemp(join(tmpdir(), 'rowgate-sentinel-')), freePort()]);
  const settings = [
    `bind ${LOOPBACK}`,
    `port ${port}`,
    `sentinel monitor ${PRIMARY_NAME} ${LOOPBACK} ${portOf(primary)} 1`,
    `sentinel down-after-milliseconds ${PRIMARY_NAME} ${DOWN_AFTER_MS}`,
  ];
  const file = join(folder, 'sentinel.conf');
  await writeFile(file, `${settings.join('\n')}\n`);

  const { dir } = await obtainBinaries('redis');
  const daemon = await startDaemon({ file: join(dir, 'redis-server'), args: [file, '--sentinel'] });
  return {
    url: `redis://${LOOPBACK}:${port}`,
    remove: () => daemon.end('SIGKILL').then(() => rm(folder, { recursive: true })),
  };
}

function portOf({ url }: LocalServer): number {
  return Number(new URL(url).port);
}

async function infoOf({ url }: LocalServer): Promise<Record<string, string | undefined>> {
  const lines = String(await commandOnce(url, 'INFO')).split('\r\n');
  return Object.fromEntries(lines.map((line) => line.split(':', 2)));
}

async function commandOnce(url: string, name: string, ...args: (string | number)[]): Promise<unknown> {
  const redis = new Redis(url, { retryStrategy: null, enableReadyCheck: false }).on('error', () => {});
  return redis.call(name, args).finally(() => redis.disconnect());
}
