import pg from 'pg';
import { uniqueName } from './unique-name.js';

export interface TestDatabase {
  readonly url: string;
  /** Runs SQL, with pg's usual parsing. Without values it may hold several statements. */
  sql(text: string, values?: unknown[]): Promise<pg.QueryResult>;
  /** Each value as Postgres prints it, so that nothing is rounded or shifted on the way to an assertion. */
  rows(text: string, values?: unknown[]): Promise<(string | null)[][]>;
  drop(): Promise<void>;
}

const AS_TEXT = { getTypeParser: () => (text: string) => text };

/** A database of its own for one test or suite, on the shared server unless another is named. */
export async function createDatabase(schemaSql?: string, postgresUrl?: string): Promise<TestDatabase> {
  // Imported on demand: the benchmark names its own server, and runs without Vitest.
  const adminUrl = postgresUrl ?? (await import('./servers.js')).serverUrl('postgres');
  const name = uniqueName();
  await runOnce(adminUrl, `create database ${name}`);

  const url = new URL(adminUrl);
  url.pathname = name;
  const pool = new pg.Pool({ connectionString: url.href, max: 4 });
  // Tests end sessions on purpose. The pool replaces them, and a query that was under way still rejects.
  pool.on('error', () => {});

  const database: TestDatabase = {
    url: url.href,
    sql: (text, values) => pool.query(text, values),
    rows: async (text, values) => (await pool.query({ text, values, rowMode: 'array', types: AS_TEXT })).rows,
    async drop() {
      await pool.end();
      await runOnce(adminUrl, `drop database ${name} with (force)`);
    },
  };

  try {
    if (schemaSql) await database.sql(schemaSql);
  } catch (error) {
    await database.drop();
    throw error;
  }
  return database;
}

async function runOnce(url: string, statement: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await client.query(statement);
  } finally {
    await client.end();
  }
}
