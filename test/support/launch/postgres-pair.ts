import pg from 'pg';
import { until } from '../wait.js';
import { type LocalServer, startLocalServer } from './local-server.js';

const IS_IN_STEP = `select from pg_stat_replication where sync_state = 'sync' and flush_lsn >= $1`;

/** A primary and its synchronous replica, which trade places at each failover. */
export class PostgresPair {
  /** Both servers, in an order that stays the same. */
  readonly urls: readonly string[];

  private constructor(
    public primary: LocalServer,
    private replica: LocalServer,
    private readonly args: readonly string[],
  ) {
    this.urls = [primary.url, replica.url];
  }

  static async start(moreArgs: readonly string[] = []): Promise<PostgresPair> {
    const args = [
      '--synchronous_standby_names=*',
      '--wal_retrieve_retry_interval=50ms',
      '--wal_keep_size=256MB',
      ...moreArgs,
    ];
    const primary = await startLocalServer('postgres', { durable: false, args });
    const replica = await startLocalServer('postgres', { durable: false, args, follows: primary });
    return new PostgresPair(primary, replica, args);
  }

  /** Ends the primary as a crash would, and promotes the replica, whose commits then wait for `addReplica`. */
  async failOver(): Promise<void> {
    // A primary that has just restarted shows commits that it has yet to send. A cluster manager would wait too.
    const [{ lsn }] = await queryOnce(this.primary, 'select pg_current_wal_flush_lsn() as lsn');
    await until('the replica is in step', async () => (await queryOnce(this.primary, IS_IN_STEP, [lsn])).length);

    await this.primary.remove();
    [this.primary, this.replica] = [this.replica, this.primary];
    await queryOnce(this.primary, 'select pg_promote()');
  }

  /** Brings the former primary back at its address, as a replica. */
  async addReplica(): Promise<void> {
    const { args, primary, replica } = this;
    const port = Number(new URL(replica.url).port);
    this.replica = await startLocalServer('postgres', { durable: false, args, follows: primary, port });
  }

  async remove(): Promise<void> {
    await Promise.all([this.primary.remove(), this.replica.remove()]);
  }
}

/** The first URL, with the hosts of all. */
export function withHostsOf(urls: readonly string[]): string {
  const hosts = urls.map((url) => new URL(url).host);
  return String(urls[0]).replace(String(hosts[0]), hosts.join());
}

async function queryOnce({ url }: LocalServer, text: string, values?: unknown[]): Promise<pg.QueryResult['rows']> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}
