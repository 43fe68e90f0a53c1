import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../definition/config.js';
import { errorText } from '../errors/error-text.js';
import { UsageError } from '../errors/usage-error.js';
import type { Database } from '../postgres/database.js';

const RESET = 'To start again from an empty database, run `rowgate dev --reset`.';

/** Runs `schema.sql` when it is new or has changed, all or nothing. It never drops what an earlier version made. */
export async function applySchema(db: Database, { dir, schemaSql }: Config, log?: Logger): Promise<void> {
  if (schemaSql === undefined) return;

  const applied = `${db.schema}.applied_schema`;
  await db.query(`create table if not exists ${applied} (script text not null)`);
  const previous = (await db.query<{ script: string }>(`select script from ${applied}`)).rows[0]?.script;
  if (previous === schemaSql) return;

  try {
    await db.transaction(async (tx) => {
      await tx.query(schemaSql);
      // pg_dump's scripts empty the search path, and this session is the only one.
      await tx.query('reset search_path');
      await tx.query(`delete from ${applied}`);
      await tx.query(`insert into ${applied} values ($1)`, [schemaSql]);
    });
  } catch (error) {
    const { position } = error as { position?: string };
    const line = position ? `:${schemaSql.slice(0, Number(position)).split('\n').length}` : '';
    const hint = previous === undefined ? '' : `\n${RESET}`;
    throw new UsageError(`${join(dir, 'schema.sql')}${line}  ${errorText(error)}${hint}`);
  }

  if (previous !== undefined) {
    log?.warn(`Ran the changed schema.sql. "create table if not exists" leaves an existing table as it was. ${RESET}`);
  }
}
