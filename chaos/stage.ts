import { rm } from 'node:fs/promises';
import pg from 'pg';
import { type LocalServer, startLocalServer } from '../test/support/launch/local-server.js';
import { PostgresPair } from '../test/support/launch/postgres-pair.js';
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
  rabbitmq: [],
};

const OWN_SESSIONS = { options: '-c synchronous_commit=on', types: { getTypeParser: () => (text: string) => text } };

/** Everything that one seed runs on, and may break. */
export interface Stage {
  readonly kind: BrokerKind;
  readonly postgres: PostgresPair;
  /** The broker's nodes. */
  readonly nodes: readonly [LocalServer, ...LocalServer[]];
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

  async function startNodes(): Promise<Stage['nodes']> {
    const first = kept(await startLocalServer(name, { durable: false, args: SERVER_ARGS[name] }));
    const others: LocalServer[] = [];
    while (kind === 'rabbitmq' && others.length < options.nodes - 1) {
      others.push(kept(await startLocalServer(name, { joins: first })));
    }
    return [first, ...others];
  }

  try {
    const [postgres, nodes] = await Promise.all([PostgresPair.start(SERVER_ARGS.postgres).then(kept), startNodes()]);
    const servers = { postgres: postgres.primary.url, [name]: nodes[0].url };
    const site = await createSite({ broker: kind, schema: SCHEMA, types: DEFINITIONS, servers });
    cleanUps.unshift(() => rm(site.dir, { recursive: true }));

    const urls = {
      Postgres: postgres.urls.map((url) => new URL(new URL(site.database.url).pathname, url).href),
      broker: nodes.map(({ url }) => url),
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
    return await use({ kind, postgres, nodes, site, posts, application, rows });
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
