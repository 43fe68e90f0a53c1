import pg from 'pg';
import { Connection, type Queryable, type QueryResult } from './connection.js';
import { fromClient } from './error-class.js';
import { quoteName } from './quote.js';

export type { Queryable, QueryResult } from './connection.js';

/** What Rowgate needs of any pool that it is given. */
export const POOL_OPTIONS = { pipeline: true } as const;

const DEFAULT_CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 4000;

export interface DatabaseOptions {
  readonly schema: string;
}

/** The pool, and the schema that holds Rowgate's own tables. */
export class Database implements Queryable {
  /** Quoted, to stand in a statement. */
  readonly schema: string;
  readonly schemaName: string;
  private readonly direct = new WeakMap<pg.PoolClient, boolean>();

  constructor(
    private readonly pool: pg.Pool,
    options: DatabaseOptions,
  ) {
    this.schemaName = options.schema;
    this.schema = quoteName(options.schema);

    // A broken link shows in the next query. Without a listener it would also end the process.
    pool.on('error', () => {});
    pool.on('connect', (client) => client.on('error', () => {}));
  }

  query<Row = Record<string, unknown>>(text: string, values?: readonly unknown[]): Promise<QueryResult<Row>> {
    return this.withConnection((connection) => connection.query<Row>(text, values));
  }

  transaction<Result>(work: (transaction: Connection) => Promise<Result>): Promise<Result> {
    return this.withConnection(async (connection) => {
      await connection.query('begin isolation level read committed');
      const result = await work(connection);
      await connection.commit();
      return result;
    });
  }

  /** Lends a connection. If the work throws, whatever it left open is rolled back. */
  async withConnection<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const client = await this.pool.connect().catch((error: unknown) => Promise.reject(fromClient(error)));
    let connection = new Connection(client, false);

    try {
      connection = new Connection(client, this.direct.get(client) ?? (await this.isDirect(client, connection)));
      return await work(connection);
    } catch (error) {
      if (!connection.spoiled) await connection.query('rollback').catch(() => connection.cut());
      throw error;
    } finally {
      client.release(connection.spoiled);
    }
  }

  close(): Promise<void> {
    return this.pool.end();
  }

  /** A pooler such as PgBouncer makes up the process id that it gives its client. */
  private async isDirect(client: pg.PoolClient, connection: Connection): Promise<boolean> {
    const { rows } = await connection.query<{ pid: number }>('select pg_backend_pid() as pid');
    const direct = rows[0]?.pid === (client as unknown as { processID: number }).processID;

    this.direct.set(client, direct);
    return direct;
  }
}

export function openDatabase(url: string, options: DatabaseOptions & { connections?: number | undefined }): Database {
  const pool = new pg.Pool({
    ...POOL_OPTIONS,
    connectionString: url,
    max: options.connections ?? DEFAULT_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5000,
    fallback_application_name: 'rowgate',
  });
  return new Database(pool, options);
}
