import pg from 'pg';
import { retrying } from '../util/retry.js';
import { Connection, type Isolation, type Queryable, type QueryResult, statement } from './connection.js';
import { clientConfigsOf, withRemedy } from './database-url.js';
import { DURABLE_COMMIT } from './durable-commit.js';
import { classify, fromClient } from './error-class.js';
import { PrimaryPool } from './primary-pool.js';
import { quoteName } from './quote.js';
import { type Backend, Watchdog } from './watchdog.js';

export type { Queryable, QueryResult } from './connection.js';

/** What Rowgate needs of any pool that it is given. */
export const POOL_OPTIONS = { pipeline: true } as const;

const DEFAULT_CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 4000;

const MAKE_DURABLE = statement(`select ${DURABLE_COMMIT}`);

/** Lends a connection. If the work throws, whatever it left open is rolled back. */
export type Lend = <Result>(work: (connection: Connection) => Promise<Result>) => Promise<Result>;

interface ConnectionSource {
  readonly schemaName: string;
  /** How many connections there may be, and how many are lent out. */
  usage(): { readonly size: number; readonly busy: number };
  readonly lend: Lend;
  close(): Promise<void>;
}

/** Connections, and the schema that holds Rowgate's own tables. */
export class Database implements Queryable {
  readonly schema: string;
  readonly schemaName: string;

  /** There is one connection, as with the embedded database, so whoever keeps it holds up everyone else. */
  readonly isSingle: boolean;

  private readonly companions = new Map<string, Database>();

  constructor(
    private readonly source: ConnectionSource,
    private readonly lender?: Database,
  ) {
    this.schemaName = source.schemaName;
    this.schema = quoteName(source.schemaName);
    this.isSingle = source.usage().size === 1;
  }

  /** The database with its own connections, which are part of no caller's transaction. */
  get root(): Database {
    return this.lender?.root ?? this;
  }

  get connections(): ReturnType<ConnectionSource['usage']> {
    return this.source.usage();
  }

  query<Row = Record<string, unknown>>(text: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    return this.withConnection((connection) => connection.query<Row>(text, values));
  }

  /** Commits once the work is done, and rolls back if it throws.  */
  transaction<Result>(work: (transaction: Connection) => Promise<Result>, isolation?: Isolation): Promise<Result> {
    return this.withConnection(async (connection) => {
      await Promise.all([connection.begin(isolation), connection.execute(MAKE_DURABLE)]);
      const result = await work(connection);
      await connection.commit();
      return result;
    });
  }

  /** For work that is prone to deadlocks. An operator's changes lock messages by age, and workers lock them by key. */
  retriedTransaction<Result>(
    work: (transaction: Connection) => Promise<Result>,
    isolation?: Isolation,
  ): Promise<Result> {
    return pastContention(() => this.transaction(work, isolation));
  }

  withConnection<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return this.source.lend(work);
  }

  /** The same database, with its connections lent in another way. */
  lending(lend: Lend): Database {
    return new Database(
      { schemaName: this.schemaName, usage: () => this.connections, lend, close: () => this.close() },
      this,
    );
  }

  /** Another database, which is opened once for each key and closes with this one. */
  companion(key: string, open: () => Database): Database {
    const { companions } = this.root;
    const companion = companions.get(key) ?? open();
    companions.set(key, companion);
    return companion;
  }

  async close(): Promise<void> {
    const companions = [...this.companions.values()];
    this.companions.clear();
    await Promise.all([this.source, ...companions].map((each) => each.close()));
  }
}

/** Does some work again if it loses a race or a deadlock. */
export function pastContention<Result>(work: () => Promise<Result>): Promise<Result> {
  return retrying({ attempts: 5, delaysMs: [0] }, (error) => classify(error) === 'contention', work);
}

export class ConnectionPool implements ConnectionSource {
  /** Null behind a pooler. */
  private readonly backends = new WeakMap<pg.PoolClient, Backend | null>();
  /** The connections made since the last fault of the link or the server. Older ones are likely to share that fault. */
  private trusted = new WeakSet<pg.PoolClient>();

  constructor(
    private readonly pool: pg.Pool,
    readonly schemaName: string,
    private readonly watchdog?: Watchdog,
  ) {
    // A broken link shows in the next query. Without a listener it would also end the process.
    pool.on('error', () => {});
    pool.on('connect', (client) => this.trusted.add(client.on('error', () => {})));
  }

  async lend<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const client = await this.connect();
    const backend = this.backends.get(client);
    const connection = new Connection(client, quoteName(this.schemaName), Boolean(backend));
    this.watchdog?.watch(connection, backend ?? undefined);

    try {
      if (backend === undefined) {
        const found = await backendOf(client, connection);
        this.backends.set(client, found);
        connection.prepares = found !== null;
        this.watchdog?.watch(connection, found ?? undefined);
      }
      return await work(connection);
    } catch (error) {
      if (!connection.isUnusable) await connection.rollback().catch(() => connection.cut());
      else if (classify(error) === 'unavailable' && this.trusted.has(client)) this.trusted = new WeakSet();
      throw error;
    } finally {
      this.watchdog?.forget(connection);
      client.release(connection.isUnusable);
    }
  }

  usage(): { size: number; busy: number } {
    const { options, totalCount, idleCount } = this.pool;
    return { size: options.max, busy: totalCount - idleCount };
  }

  close(): Promise<void> {
    return this.pool.end().finally(() => this.watchdog?.stop());
  }

  private async connect(): Promise<pg.PoolClient> {
    for (;;) {
      let client: pg.PoolClient;
      try {
        // It throws at once if a certificate that the URL names cannot be read.
        client = await this.pool.connect();
      } catch (error) {
        throw fromClient(withRemedy(error));
      }

      // A pool with no watchdog has no link that could fail.
      if (!this.watchdog || this.trusted.has(client)) return client;

      new Connection(client, '', false).cut();
      client.release(true);
    }
  }
}

/** A pooler such as PgBouncer makes up the process id that it gives its client. */
async function backendOf(client: pg.PoolClient, connection: Connection): Promise<Backend | null> {
  const { rows } = await connection.query<Backend>(
    `select pg_backend_pid() as pid,
       (select extract(epoch from backend_start)::text from pg_stat_get_activity(pg_backend_pid())) as started`,
  );
  return rows.find(({ pid }) => pid === (client as unknown as { processID: number }).processID) ?? null;
}

export function openDatabase(url: string, options: { schema: string; connections?: number | undefined }): Database {
  const hosts = clientConfigsOf(url);
  const settings = {
    ...POOL_OPTIONS,
    max: options.connections ?? DEFAULT_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5000,
  };
  const pool = hosts.length > 1 ? new PrimaryPool(settings, hosts) : new pg.Pool({ ...settings, ...hosts[0] });
  const watchdog = new Watchdog(() => (pool instanceof PrimaryPool ? pool.primary : (hosts[0] as pg.ClientConfig)));
  return new Database(new ConnectionPool(pool, options.schema, watchdog));
}
