import { withHostsOf } from '../test/support/launch/postgres-pair.js';
import { PRIMARY_NAME } from '../test/support/launch/redis-pair.js';
import { type FaultyLink, startProxy } from '../test/support/proxy.js';
import type { RunningWorker } from '../test/support/rowgate.js';
import type { Site, WorkerOptions } from '../test/support/site.js';

export type Peer = 'Postgres' | 'broker';

export interface Addresses extends Readonly<Record<Peer, readonly string[]>> {
  /** For Redis. */
  readonly sentinel: string | undefined;
}

/** One place for a worker process, with links of its own to each server. */
export class Post {
  /** Every process that has held the post. The last one holds it now. */
  readonly processes: RunningWorker[] = [];

  private constructor(
    readonly name: string,
    readonly links: Readonly<Record<Peer, readonly FaultyLink[]>>,
    private readonly brokerUrl: string,
    private readonly site: Site,
    private readonly options: WorkerOptions,
  ) {}

  static async open(name: string, site: Site, urls: Addresses, options: WorkerOptions): Promise<Post> {
    const Postgres = await Promise.all(urls.Postgres.map((url) => startProxy(url)));
    const nodes = await Promise.all(urls.broker.map((url) => startProxy(url)));
    if (!urls.sentinel) return new Post(name, { Postgres, broker: nodes }, urlOf(nodes), site, options);

    const sentinel = await startProxy(urls.sentinel, { rewrite: (reply) => namingLinks(reply, urls.broker, nodes) });
    const links = { Postgres, broker: [...nodes, sentinel] };
    return new Post(name, links, `${sentinel.url}?sentinel=${PRIMARY_NAME}`, site, options);
  }

  get worker(): RunningWorker {
    return this.processes.at(-1) as RunningWorker;
  }

  /** @param releasedCli starts that build instead, with the first address of each server: it takes no more */
  async start(releasedCli?: string): Promise<void> {
    const { site, options, links } = this;
    const servers = releasedCli
      ? { DATABASE_URL: links.Postgres[0]?.url, BROKER_URL: links.broker[0]?.url }
      : { DATABASE_URL: urlOf(links.Postgres), BROKER_URL: this.brokerUrl };
    const env = { ...options.env, ...servers };

    this.processes.push(
      await site.startWorker({ ...options, ...(releasedCli && { cliPath: releasedCli }), env, ready: false }),
    );
  }

  /** Ends the worker, which must not have ended by itself, and starts another. */
  async replace(how: 'kill' | 'stop'): Promise<void> {
    if (this.worker.exit !== undefined) throw new Error(`${this.name} had ended by itself (${this.worker.exit})`);
    await this.worker[how]();
    await this.start();
  }

  async close(): Promise<void> {
    await Promise.all(this.processes.map((worker) => worker.kill()));
    await Promise.all(Object.values(this.links).flatMap((links) => links.map((link) => link.close())));
  }
}

function urlOf(links: readonly FaultyLink[]): string {
  return withHostsOf(links.map(({ url }) => url));
}

/** A sentinel's reply with each server's port replaced by that of the link to it, which a worker would otherwise bypass. */
function namingLinks(reply: Buffer, servers: readonly string[], links: readonly FaultyLink[]): Buffer {
  const asReplied = (url = ''): string => `$${new URL(url).port.length}\r\n${new URL(url).port}\r\n`;
  const replaced = servers.reduce(
    (text, url, index) => text.replace(asReplied(url), () => asReplied(links[index]?.url)),
    reply.toString('latin1'),
  );
  return Buffer.from(replaced, 'latin1');
}
