import { setFlagsFromString } from 'node:v8';
import { type Extensions, PGlite } from '@electric-sql/pglite';
import { createPgConfig, type PGlitePgConfig } from '@electric-sql/pglite/node-postgres';
import pg from 'pg';
import { ConnectionPool, Database, POOL_OPTIONS } from '../postgres/database.js';
import { each } from '../postgres/sql-syntax.js';
import { adaptDump, statementsOf } from './pg-dump.js';

export interface EmbeddedDatabase {
  readonly db: Database;
  close(): Promise<void>;
}

/** Postgres inside this process. With no `dataDir` it is kept in memory. */
export async function openEmbeddedDatabase(
  dataDir: string | undefined,
  schema: string,
  schemaSql = '',
): Promise<EmbeddedDatabase> {
  // Optimising Postgres's WebAssembly would take longer than all the rest of its start.
  setFlagsFromString('--liftoff-only');

  const pglite = await PGlite.create({
    dataDir,
    extensions: await extensionsOf(adaptDump(schemaSql, schema)),
    // PGlite would keep the zone of its first start. A parameter outlasts `reset all`, where a `set` does not.
    startParams: [...PGlite.defaultStartParams, '-c', 'timezone=UTC'],
  });

  // There is one session. It is never given up, and waiting for it is no sign of an outage.
  const single = { max: 1, idleTimeoutMillis: 0, connectionTimeoutMillis: 0, ssl: false };
  const db = new Database(
    new ConnectionPool(new pg.Pool({ ...POOL_OPTIONS, ...adapterFor(pglite), ...single }), schema),
  );

  return {
    db,
    async close() {
      await db.close();
      await pglite.close();
    },
  };
}

/** PGlite can create only the extensions that it was started with. */
async function extensionsOf(schemaSql: string): Promise<Extensions> {
  const extensions: Extensions = {};

  for (const { extname = '' } of each('CreateExtensionStmt', await statementsOf(schemaSql))) {
    // Postgres itself reports one that PGlite does not have.
    const name = extname.replaceAll('-', '_');
    Object.assign(extensions, await import(`@electric-sql/pglite/contrib/${name}`).catch(() => ({})));
  }
  return extensions;
}

function adapterFor(pglite: PGlite): PGlitePgConfig {
  const config = createPgConfig(pglite);
  const parse = config.connection.parse.bind(config.connection);

  // pg passes a query's result parsers as `types`, and the adapter mistakes them for a list of parameter types.
  config.connection.parse = ({ name, text }) => parse({ name, text });
  return config;
}
