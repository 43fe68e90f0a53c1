import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { Cluster, Redis } from 'ioredis';
import { expect, it, onTestFinished } from 'vitest';
import { startLocalServer } from '../support/launch/local-server.js';
import { freePort } from '../support/ports.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { until } from '../support/wait.js';
import { clientOf } from './bullmq-clients.js';
import { ackAll, connectTo, idsOf, listen, send, specOf } from './support.js';

async function startRedis(...args: string[]) {
  const server = await startLocalServer('redis', {
    durable: false,
    args: ['--repl-diskless-sync-delay', '0', ...args],
  });
  const redis = new Redis(server.url, { maxRetriesPerRequest: null }).on('error', () => {});
  onTestFinished(() => {
    redis.disconnect();
    return server.remove();
  });

  await redis.acl('SETUSER', 'rowgate', 'on', '>p@ss', '~*', '+@all');
  const { host, port } = new URL(server.url);
  return { server, redis, host, port };
}

/** It is this server's program that runs the sentinel, and its folder that holds the settings. */
async function startSentinel({ server, redis, port: primaryPort }: Awaited<ReturnType<typeof startRedis>>) {
  const [, folder] = (await redis.config('GET', 'dir')) as string[];
  const [file, port] = [join(folder as string, 'sentinel.conf'), await freePort()];
  const settings = [
    `monitor jobs 127.0.0.1 ${primaryPort} 1`,
    'down-after-milliseconds jobs 1000',
    'failover-timeout jobs 3000',
  ];
  await writeFile(file, `bind 127.0.0.1\nport ${port}\n${settings.map((line) => `sentinel ${line}\n`).join('')}`);

  const running = server.control('redis-server', [file, '--sentinel']) as {
    child: { kill(signal): void };
  } & Promise<unknown>;
  running.catch(() => {});
  const sentinel = new Redis(port, '127.0.0.1', { maxRetriesPerRequest: null }).on('error', () => {});
  onTestFinished(() => {
    sentinel.disconnect();
    running.child.kill('SIGKILL');
  });
  return { sentinel, port };
}

describeWith(['redis'], 'BullMQ on Redis', () => {
  it("uses the producer's key prefix, for a job scheduler too", async () => {
    const [url, queue] = [new URL(serverUrl('redis')), uniqueName()];
    const { bull, untilState } = clientOf(5, url.href, queue, { prefix: 'shop:{jobs}' });
    url.searchParams.set('prefix', 'shop:{jobs}');
    const transport = await connectTo(url.href);

    await send(transport, queue, ['published']);
    await bull.upsertJobScheduler('tick', { every: 50 });
    ackAll(await (await listen(transport, queue)).take(3));
    await untilState('1', 'completed');
  });

  it('follows the sentinels to a new primary, past one that is down', async () => {
    const primary = await startRedis();
    const replica = await startRedis('--replicaof', '127.0.0.1', primary.port);
    await until('the replica is linked', async () => (await replica.redis.info()).includes('master_link_status:up'));
    const { sentinel, port } = await startSentinel(primary);
    await until('the sentinel knows the replica', async () =>
      String(await sentinel.call('SENTINEL', 'REPLICAS', 'jobs')).includes('master-link-status,ok'),
    );

    const stopped = await startRedis();
    await stopped.server.kill();
    const transport = await connectTo(`redis://rowgate:p%40ss@${stopped.host}/2?sentinel=jobs&node=127.0.0.1:${port}`);
    const inbox = await listen(transport, 'orders');
    await send(transport, 'orders', ['held']);
    const held = await inbox.next();
    await replica.redis.select(2);
    await until('the replica has the lock', () => replica.redis.exists('bull:orders:1:lock'));

    await primary.server.kill();
    held.ack();
    await until('the new primary takes a job', () =>
      send(transport, 'orders', ['after']).then(
        () => true,
        () => false,
      ),
    );
    await until('both are completed', async () => {
      ackAll(inbox.arrived.splice(0));
      return (await replica.redis.zcard('bull:orders:completed')) === 2;
    });
  });

  it('reaches each queue on its own node of a cluster, and follows it to a replica that takes over', async () => {
    const start = async () => {
      const busPort = String(await freePort());
      return { ...(await startRedis('--cluster-enabled', 'yes', '--cluster-port', busPort)), busPort };
    };
    const nodes = await Promise.all([start(), start(), start()]);
    const [low, high, replica] = nodes;
    await low.redis.call('CLUSTER', 'ADDSLOTSRANGE', 0, 8191);
    await high.redis.call('CLUSTER', 'ADDSLOTSRANGE', 8192, 16383);
    for (const [from, to] of [
      [low, high],
      [low, replica],
      [high, replica],
    ]) {
      await from.redis.call('CLUSTER', 'MEET', '127.0.0.1', to.port, to.busPort);
    }
    const highId = await high.redis.cluster('MYID');
    await until('the replica follows', () => replica.redis.cluster('REPLICATE', highId).catch(() => false));
    for (const { redis } of nodes)
      await until('the cluster is up', async () => /state:ok/.test(await redis.cluster('INFO')));

    const refused = await connectTo(`redis://rowgate:wrong@${low.host}?cluster=true`);
    await expect(refused.declare(specOf('{a}'))).rejects.toThrow('WRONGPASS');
    const transport = await connectTo(`redis://rowgate:p%40ss@${low.host}?cluster=true`);
    await expect(transport.declare(specOf('untagged'))).rejects.toThrow('need a hash tag');

    // The slot of "b" is 3300, and that of "a" 15495.
    const connection = new Cluster([low.server.url]);
    const bull = new Queue('{b}', { connection });
    await bull.upsertJobScheduler('tick', { every: 50, limit: 2 });
    ackAll(await (await listen(transport, '{b}')).take(2));
    await until('both runs are completed', async () => (await bull.getCompletedCount()) === 2);
    await bull.close();
    connection.disconnect();

    const inbox = await listen(transport, '{a}');
    await send(transport, '{a}', ['before']);
    (await inbox.next()).ack();
    await replica.redis.readonly();
    await until('the replica has it completed', () => replica.redis.zcard('bull:{a}:completed'));

    await high.server.kill();
    await replica.redis.cluster('FAILOVER', 'TAKEOVER');
    await until('the new primary takes a job', () =>
      send(transport, '{a}', ['after']).then(
        () => true,
        () => false,
      ),
    );
    expect(idsOf(await inbox.take(1))).toEqual(['after']);
  });
});
