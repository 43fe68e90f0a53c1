import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../definition/config.js';
import { errorText } from '../errors/error-text.js';
import { UsageError } from '../errors/usage-error.js';
import type { Database, Queryable } from '../postgres/database.js';
import { readAppliedSchema, saveAppliedSchema } from '../store/applied-schema.js';
import { migrate } from '../store/migrate.js';
import type { EmbeddedDatabase } from './embedded-database.js';
import { openEmbeddedDatabase } from './embedded-database.js';
import { adaptDump, createRolesOfDump } from './pg-dump.js';

const RESET = 'To start again from an empty database, run `rowgate dev --reset`.';

/** Runs `schema.sql` when it is new or has changed, all or nothing. It never drops what an earlier version made. */
export async function applySchema(db: Database, config: Config, log?: Logger): Promise<void> {
  if (config.schemaSql === undefined) return;
  const schemaSql = adaptDump(config.schemaSql, db.schemaName);

  const previous = await readAppliedSchema(db);
  if (previous !== undefined && adaptDump(previous, db.schemaName) === schemaSql) return;

  try {
    await db.transaction(async (tx) => {
      await createRolesOfDump(tx, schemaSql);
      await keepingSettings(tx, () => tx.query(schemaSql));
      await saveAppliedSchema(tx, schemaSql);
    });
  } catch (error) {
    const { position } = error as { position?: string };
    const line = position ? `:${schemaSql.slice(0, Number(position)).split('\n').length}` : '';
    const hint = previous === undefined ? '' : `\n${RESET}`;
    throw new UsageError(`${join(config.dir, 'schema.sql')}${line}  ${errorText(error)}${hint}`);
  }

  if (previous !== undefined) {
    log?.warn(`Ran the changed schema.sql. "create table if not exists" leaves an existing table as it was. ${RESET}`);
  }
}

/** A script may change settings, as pg_dump's do with `search_path` and `row_security`, and this session is the only one. */
async function keepingSettings(tx: Queryable, work: () => Promise<unknown>): Promise<void> {
  const { rows } = await tx.query<{ settings: string }>(
    "select json_object_agg(name, setting)::text as settings from pg_settings where context in ('user', 'superuser')",
  );
  await work();
  await tx.query(
    `select set_config(name, value, false) from json_each_text($1::text::json) join pg_settings on name = key
     where setting <> value`,
    [rows[0]?.settings],
  );
}

/** An embedded database with Rowgate's own tables and the config's `schema.sql`. With no `dataDir` it is in memory. */
export async function openProjectDatabase(
  config: Config,
  { dataDir, schema = 'rowgate', log }: { dataDir?: string; schema?: string; log?: Logger } = {},
): Promise<EmbeddedDatabase> {
  const embedded = await openEmbeddedDatabase(dataDir, schema, config.schemaSql);

  try {
    await migrate(embedded.db);
    await applySchema(embedded.db, config, log);
    return embedded;
  } catch (error) {
    await embedded.close();
    throw error;
  }
}
