import type { Database, Queryable } from '../postgres/database.js';
import { messages } from './migrations/001-messages.js';
import { lines } from './migrations/002-lines.js';
import { checks } from './migrations/003-checks.js';
import { workflows } from './migrations/004-workflows.js';
import { operations } from './migrations/005-operations.js';
import { recovery } from './migrations/006-recovery.js';

/** Version N of the schema is the first N of these. One that has been released never changes. */
const MIGRATIONS: readonly ((schema: string) => string)[] = [messages, lines, checks, workflows, operations, recovery];

/** The schema was made by a later release, which this one must not write to. */
class SchemaTooNew extends Error {
  override readonly name: string = 'SchemaTooNew';
}

/** Brings Rowgate's schema up to date. Any number of workers may call it at once. */
export async function migrate(db: Database): Promise<{ from: number; to: number }> {
  const to = MIGRATIONS.length;
  if ((await versionOf(db, db)) === to) return { from: to, to };

  return db.transaction(async (transaction) => {
    await transaction.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [`migrate ${db.schemaName}`]);
    const from = await versionOf(db, transaction);
    if (from === 0) await createVersionTable(db, transaction);

    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index < from) continue;
      await transaction.query(migration(db.schema));
      await transaction.query(`insert into ${db.schema}.migrations (version) values ($1)`, [index + 1]);
    }
    return { from, to };
  });
}

async function versionOf(db: Database, on: Queryable): Promise<number> {
  const table = await on.query(`select from pg_tables where schemaname = $1 and tablename = 'migrations'`, [
    db.schemaName,
  ]);
  if (table.rowCount === 0) return 0;

  const { rows } = await on.query<{ version: number }>(`select max(version) as version from ${db.schema}.migrations`);
  const version = rows[0]?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;

  throw new SchemaTooNew(
    `The schema ${db.schema} is at version ${version}, and this release knows ${MIGRATIONS.length}. Upgrade Rowgate.`,
  );
}

async function createVersionTable(db: Database, transaction: Queryable): Promise<void> {
  // Even IF NOT EXISTS needs the right to create schemas, which a role that was handed its schema lacks.
  const schema = await transaction.query('select from pg_namespace where nspname = $1', [db.schemaName]);
  if (schema.rowCount === 0) await transaction.query(`create schema ${db.schema}`);

  await transaction.query(`
    create table ${db.schema}.migrations (
      version integer primary key,
      applied_at timestamptz not null default now()
    )`);
}
