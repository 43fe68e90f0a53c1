import { rm } from 'node:fs/promises';
import pg from 'pg';
import { type LocalServer, startLocalServer } from '../test/support/launch/local-server.js';
import { PostgresPair } from '../test/support/launch/postgres-pair.js';
import { RedisPair } from '../test/support/launch/redis-pair.js';
import { type BrokerKind, createSite, SERVER_OF, type Site, type WorkerOptions } from '../test/support/site.js';
import { Application } from './application.js';
import { DEFINITIONS, SCHEMA } from './bank/bank.js';
import { Post } from './post.js';

const WORKERS = 3;

// A killed process loses nothing that it has handed to the kernel, so neither server need wait for the disk.
// With `appendfsync everysec`, Redis would answer some commands before it had written them.
// By this default Postgres answers a commit before it has even done that, and Rowgate must overrule it.
const SERVER_ARGS = {
  postgres: ['--full_page_writes=off', '--synchronous_commit=off'],
  redis: ['--appendonly', 'yes', '--appendfsync', 'no'],
};

const OWN_SESSIONS = { options: '-c synchronous_commit=on', types: { getTypeParser: () => (text: string) => text } };

export interface Broker {
  /** Those that take work just now. */
  nodes(): readonly [LocalServer, ...LocalServer[]];
  readonly urls: readonly string[];
  readonly redis?: RedisPair;
}

/** Everything that one seed runs on, and may break. */
export interface Stage {
  readonly kind: BrokerKind;
  readonly postgres: PostgresPair;
  readonly broker: Broker;
  readonly site: Site;
  readonly posts: readonly Post[];
  readonly application: Application;
  /** Asks the primary, and gives each value as text. */
  rows(query: string, values?: unknown[]): Promise<string[][]>;
}

export interface StageOptions {
  readonly broker: BrokerKind;
  /** For RabbitMQ. */
  readonly nodes: number;
  readonly worker: WorkerOptions;
}

export async function withStage<T>(options: StageOptions, use: (stage: Stage) => Promise<T>): Promise<T> {
  const { broker: kind } = options;
  const name = SERVER_OF[kind];
  const cleanUps: (() => Promise<void>)[] = [];

  function kept<Server extends { remove(): Promise<void> }>(server: Server): Server {
    cleanUps.unshift(() => server.remove());
    return server;
  }

  async function startBroker(): Promise<Broker> {
    if (kind === 'bullmq') {
      const redis = kept(await RedisPair.start(SERVER_ARGS.redis));
      return { nodes: () => [redis.primary], urls: redis.urls, redis };
    }

    const nodes: [LocalServer, ...LocalServer[]] = [kept(await startLocalServer(name))];
    while (nodes.length < options.nodes) nodes.push(kept(await startLocalServer(name, { joins: nodes[0] })));
    return { nodes: () => nodes, urls: nodes.map(({ url }) => url) };
  }

  try {
    const [postgres, broker] = await Promise.all([PostgresPair.start(SERVER_ARGS.postgres).then(kept), startBroker()]);
    const servers = { postgres: postgres.primary.url, [name]: broker.nodes()[0].url };
    const site = await createSite({ broker: kind, schema: SCHEMA, types: DEFINITIONS, servers });
    cleanUps.unshift(() => rm(site.dir, { recursive: true }));

    const urls = {
      Postgres: postgres.urls.map((url) => new URL(new URL(site.database.url).pathname, url).href),
      broker: broker.urls,
      sentinel: broker.redis?.sentinel.url,
    };
    const pools = urls.Postgres.map(openPool);
    const primary = () => pools[postgres.urls.indexOf(postgres.primary.url)] as pg.Pool;
    const application = new Application(primary);
    cleanUps.unshift(() => application.stop());

    const posts: Post[] = [];
    for (let number = 1; number <= WORKERS; number++) {
      const post = await Post.open(`worker ${number}`, site, urls, options.worker);
      cleanUps.unshift(() => post.close());
      posts.push(post);
    }

    const rows: Stage['rows'] = async (text, values) =>
      (await primary().query({ text, values, rowMode: 'array' })).rows;
    return await use({ kind, postgres, broker, site, posts, application, rows });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** Its connections end with their server. */
function openPool(connectionString: string): pg.Pool {
  return new pg.Pool({ connectionString, ...OWN_SESSIONS })
    .on('error', () => {})
    .on('connect', (client) => client.on('error', () => {}));
}
