import { type FaultyLink, startProxy } from '../test/support/proxy.js';
import type { RunningWorker } from '../test/support/rowgate.js';
import type { Site, WorkerOptions } from '../test/support/site.js';

/** One place for a worker process, with links of its own to Postgres and the broker. */
export class Post {
  /** Every process that has held the post. The last one holds it now. */
  readonly processes: RunningWorker[] = [];

  private constructor(
    readonly name: string,
    readonly links: { readonly Postgres: FaultyLink; readonly broker: FaultyLink },
    private readonly launch: () => Promise<RunningWorker>,
  ) {}

  static async open(name: string, site: Site, options: WorkerOptions): Promise<Post> {
    const links = {
      Postgres: await startProxy(site.database.url),
      broker: await startProxy(site.env.BROKER_URL as string),
    };
    const env = { ...options.env, DATABASE_URL: links.Postgres.url, BROKER_URL: links.broker.url };
    return new Post(name, links, () => site.startWorker({ ...options, env, ready: false }));
  }

  get worker(): RunningWorker {
    return this.processes.at(-1) as RunningWorker;
  }

  async start(): Promise<void> {
    this.processes.push(await this.launch());
  }

  async close(): Promise<void> {
    await Promise.all(this.processes.map((worker) => worker.kill()));
    await Promise.all(Object.values(this.links).map((link) => link.close()));
  }
}
