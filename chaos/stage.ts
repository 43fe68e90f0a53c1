import { rm } from 'node:fs/promises';
import { type LocalServer, startLocalServer } from '../test/support/launch/local-server.js';
import { type BrokerKind, createSite, SERVER_OF, type Site, type WorkerOptions } from '../test/support/site.js';
import { DEFINITIONS, SCHEMA } from './bank/bank.js';
import { Post } from './post.js';

const WORKERS = 3;

// A killed process loses nothing that it has handed to the kernel, so neither server need wait for the disk.
// With `appendfsync everysec`, Redis would answer some commands before it had written them.
const SERVER_ARGS = {
  postgres: ['--full_page_writes=off'],
  redis: ['--appendonly', 'yes', '--appendfsync', 'no'],
  rabbitmq: [],
};

/** Everything that one seed runs on, and may break. */
export interface Stage {
  readonly kind: BrokerKind;
  readonly servers: { readonly Postgres: LocalServer; readonly broker: LocalServer };
  readonly site: Site;
  readonly posts: readonly Post[];
}

export async function withStage<T>(
  kind: BrokerKind,
  workerOptions: WorkerOptions,
  use: (stage: Stage) => Promise<T>,
): Promise<T> {
  const cleanUps: (() => Promise<void>)[] = [];

  async function start(name: keyof typeof SERVER_ARGS): Promise<LocalServer> {
    const server = await startLocalServer(name, { durable: false, args: SERVER_ARGS[name] });
    cleanUps.unshift(server.remove);
    return server;
  }

  try {
    const [postgres, broker] = await Promise.all([start('postgres'), start(SERVER_OF[kind])]);
    const urls = { postgres: postgres.url, [SERVER_OF[kind]]: broker.url };
    const site = await createSite({ broker: kind, schema: SCHEMA, types: DEFINITIONS, servers: urls });
    cleanUps.unshift(() => rm(site.dir, { recursive: true }));

    const posts: Post[] = [];
    for (let number = 1; number <= WORKERS; number++) {
      const post = await Post.open(`worker ${number}`, site, workerOptions);
      cleanUps.unshift(() => post.close());
      posts.push(post);
    }
    return await use({ kind, servers: { Postgres: postgres, broker }, site, posts });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}
