import pg from 'pg';
import type { Connection } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { DURABLE_COMMIT } from '../postgres/durable-commit.js';

export type PostgresSettings = Readonly<Record<string, string | number>>;

/** A database or a role may have other defaults, which would change how values are read and printed. */
const VALUE_SETTINGS: PostgresSettings = {
  datestyle: 'ISO',
  intervalstyle: 'postgres',
  bytea_output: 'hex',
  extra_float_digits: 3,
  array_nulls: 'on',
  standard_conforming_strings: 'on',
  xmloption: 'content',
};

/** Calls that set these until the transaction ends. A pooler keeps no session state. */
export function settingCalls(settings: PostgresSettings): string[] {
  return Object.entries(settings).map(
    ([name, value]) => `set_config('${name}', ${pg.escapeLiteral(`${value}`)}, true)`,
  );
}

export function valueSettingCalls(timezone: string): string[] {
  return settingCalls({ ...VALUE_SETTINGS, timezone });
}

/**
 * The calls that begin any transaction on the user's tables. The default search path starts with the role's name, so a
 * role called `rowgate` would otherwise find Rowgate's tables first. `public` stays even if Rowgate shares it.
 */
export function targetSettingCalls(ownSchema: string, timezone: string): string[] {
  const own = pg.escapeLiteral(ownSchema);
  const others = `array(select quote_ident(name) from unnest(current_schemas(false)) name where name <> ${own})`;
  const path = `case when ${own} = any (current_schemas(false))
    then set_config('search_path', array_to_string(${others}, ','), true) end`;

  return [...valueSettingCalls(timezone), DURABLE_COMMIT, ...(ownSchema === 'public' ? [] : [path])];
}

/** A query that makes the calls in order, and gives no column to parse. */
export function calling(calls: readonly string[]): string {
  return `select from (select ${calls.join(', ')} offset 0) calls`;
}

/** Reads the catalog at one moment, with names resolved as steps resolve them. */
export function readingCatalog<Result>(
  db: Database,
  read: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  return db.withConnection(async (connection) => {
    const settings = calling([...targetSettingCalls(db.schemaName, 'UTC'), ...settingCalls({ jit: 'off' })]);
    await Promise.all([connection.begin('repeatable read'), connection.query(settings)]);

    const result = await read(connection);
    await connection.rollback();
    return result;
  });
}
