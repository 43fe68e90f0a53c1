import { connect } from 'amqplib';
import { Redis } from 'ioredis';
import { createDatabase } from '../test/support/database.js';
import { startLocalServer } from '../test/support/launch/local-server.js';
import type { ServerName } from '../test/support/server-names.js';
import { listenerPid } from './measure/processes.js';

export interface Server {
  readonly url: string;
  /** Undefined where its process cannot be seen from here. */
  readonly pid: number | undefined;
  remove?(): Promise<void>;
}

const DEFAULT_PORTS: Record<ServerName, string> = { postgres: '5432', rabbitmq: '5672', redis: '6379' };

const DESCRIBE: Record<ServerName, (url: string) => Promise<string>> = {
  async postgres(url) {
    const database = await createDatabase(undefined, url);
    const [row] = await database.rows(`select current_setting('server_version'), current_setting('fsync')`);
    await database.drop();
    return `Postgres ${row?.[0]}, fsync ${row?.[1]}`;
  },

  async rabbitmq(url) {
    const model = await connect(url);
    await model.close();
    return `RabbitMQ ${model.connection.serverProperties.version}, quorum queues`;
  },

  async redis(url) {
    const client = new Redis(url);
    const info = await client.info();
    await client.quit();
    return `Redis ${/redis_version:(\S+)/.exec(info)?.[1]}, append-only file ${info.includes('aof_enabled:1') ? 'on' : 'off'}`;
  },
};

/** Starts each server, durable, when it is first needed, unless `givenUrl` names a running one. */
export class Servers {
  private readonly known = new Map<ServerName, Server>();

  constructor(private readonly givenUrl: (name: ServerName) => string | undefined) {}

  async get(name: ServerName): Promise<Server> {
    const known = this.known.get(name);
    if (known) return known;

    const url = this.givenUrl(name);
    const server = url ? await givenServer(name, url) : await startLocalServer(name, { durable: true });
    this.known.set(name, server);
    console.log(`  (${await DESCRIBE[name](server.url)})`);
    return server;
  }

  async remove(): Promise<void> {
    await Promise.all([...this.known.values()].map((server) => server.remove?.()));
  }
}

async function givenServer(name: ServerName, url: string): Promise<Server> {
  const { hostname, port } = new URL(url);
  const isLocal = ['127.0.0.1', 'localhost'].includes(hostname);
  return { url, pid: isLocal ? await listenerPid(port || DEFAULT_PORTS[name]) : undefined };
}
