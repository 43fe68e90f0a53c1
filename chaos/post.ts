import { withHostsOf } from '../test/support/launch/postgres-pair.js';
import { type FaultyLink, startProxy } from '../test/support/proxy.js';
import type { RunningWorker } from '../test/support/rowgate.js';
import type { Site, WorkerOptions } from '../test/support/site.js';

export type Peer = 'Postgres' | 'broker';

/** One place for a worker process, with links of its own to each server. */
export class Post {
  /** Every process that has held the post. The last one holds it now. */
  readonly processes: RunningWorker[] = [];

  private constructor(
    readonly name: string,
    readonly links: Readonly<Record<Peer, readonly FaultyLink[]>>,
    private readonly site: Site,
    private readonly options: WorkerOptions,
  ) {}

  static async open(name: string, site: Site, urls: Record<Peer, string[]>, options: WorkerOptions): Promise<Post> {
    const links = {
      Postgres: await Promise.all(urls.Postgres.map(startProxy)),
      broker: await Promise.all(urls.broker.map(startProxy)),
    };
    return new Post(name, links, site, options);
  }

  get worker(): RunningWorker {
    return this.processes.at(-1) as RunningWorker;
  }

  /** @param releasedCli starts that build instead, with the first address of each server: it takes no more */
  async start(releasedCli?: string): Promise<void> {
    const { site, options, links } = this;
    const urlOf = (peer: Peer) => withHostsOf(links[peer].slice(0, releasedCli ? 1 : undefined).map(({ url }) => url));
    const env = { ...options.env, DATABASE_URL: urlOf('Postgres'), BROKER_URL: urlOf('broker') };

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
