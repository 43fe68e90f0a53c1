import type { Tenancy } from '../definition/message-type.js';
import { type Connection, type Queryable, statement } from '../postgres/connection.js';
import { arrayLiteral } from '../postgres/quote.js';

/** Postgres may read a policy's setting just to plan a query. This passes for a text, a number and a UUID alike. */
const STAND_IN = '0'.repeat(32);

const SET = statement(
  'select from unnest($1::text[], $2::text[]) as given (name, value) where set_config(name, value, true) is null',
);
const PUT_FIRST = statement(`
  select from set_config('rowgate.search_path', current_setting('search_path'), true) as outer_path
  where set_config('search_path', concat_ws(',', quote_ident($1), nullif(nullif(outer_path, ''), '""')), true) is null`);
const RESTORE_PATH = statement(`select from set_config('search_path', current_setting('rowgate.search_path'), true)`);

/** Sets a type's `settings` until the transaction ends. With no values, each gets a stand-in. */
export function setTenantSettings(
  connection: Connection,
  { settings }: Tenancy,
  values?: readonly string[],
): Promise<unknown> {
  if (settings.length === 0) return Promise.resolve();

  const names = settings.map(({ name }) => name);
  return connection.execute(SET, [arrayLiteral(names), arrayLiteral(values ?? names.map(() => STAND_IN))]);
}

/** Puts a schema first in the search path until the transaction ends. */
export function enterSchema(connection: Connection, schema: string): Promise<unknown> {
  return connection.execute(PUT_FIRST, [schema]);
}

export function leaveSchema(connection: Connection): Promise<unknown> {
  return connection.execute(RESTORE_PATH);
}

/** Both, for a transaction that only reads. */
export async function actAsTenant(
  connection: Connection,
  tenancy: Tenancy | undefined,
  schema: string | undefined,
  values?: readonly string[],
): Promise<void> {
  await Promise.all([
    tenancy && setTenantSettings(connection, tenancy, values),
    schema && enterSchema(connection, schema),
  ]);
}

export async function hasSchema(db: Queryable, name: string): Promise<boolean> {
  return (await db.query('select from pg_namespace where nspname = $1', [name])).rowCount > 0;
}

/** In the order in which they were made. */
export async function schemasStartingWith(db: Queryable, prefix: string): Promise<string[]> {
  const query = 'select nspname as name from pg_namespace where starts_with(nspname, $1) order by oid';
  return (await db.query<{ name: string }>(query, [prefix])).rows.map(({ name }) => name);
}
