import type { Queryable } from '../postgres/database.js';
import { quoteName } from '../postgres/quote.js';
import { each } from '../postgres/sql-syntax.js';
import { statementsOf } from './script-statements.js';

/** pg_dump puts such a comment before each object. */
const HEADING = /^-- Name: (.*); Type: (.*); Schema: (.*); Owner: /m;
const END_OF_DUMP = /^-- PostgreSQL database dump complete$/m;
const BEFORE_SECTION = new RegExp(`(?=^-- Name: .*; Type: .*; Schema: |${END_OF_DUMP.source})`, 'm');

/** Objects that concern the server or other servers, and not the tables. */
const SERVER_OBJECT = /^(?:DATABASE|PUBLICATION|SUBSCRIPTION)\b/;
/** psql's own commands, and the server's tablespaces. */
const SERVER_LINE = /^(?:\\(?:restrict|unrestrict|connect) .*|SET default_tablespace = .*;)$/gm;

/**
 * The output of `pg_dump --schema-only`, without what the embedded database cannot run or already has. Every line keeps
 * its number. Other scripts pass unchanged.
 * @param ownSchema Rowgate's schema. The dump has it if a worker ever ran on that database.
 */
export function adaptDump(script: string, ownSchema: string): string {
  const isOwn = (schema: string): boolean => schema === ownSchema;

  const sections = script.split(BEFORE_SECTION).map((section) => {
    const [, name = '', type = '', schema = ''] = HEADING.exec(section) ?? [];
    const existsAlready = isOwn(schema) || (type === 'SCHEMA' && (name === 'public' || isOwn(name)));
    const isOfServer = SERVER_OBJECT.test(type) || (schema === '-' && SERVER_OBJECT.test(name));
    return existsAlready || isOfServer ? section.replace(/.+/g, '') : section;
  });
  // A dump empties the search path, which tables that were added below it need.
  return sections.join('').replace(SERVER_LINE, '').replace(END_OF_DUMP, 'reset search_path;');
}

/**
 * A dump names the roles that own things, have grants or are subject to policies, but never makes them. They are made
 * superusers, since nothing tells which memberships let their views and functions work.
 */
export async function createRolesOfDump(db: Queryable, script: string): Promise<void> {
  const statements = HEADING.test(script) ? await statementsOf(script) : [];
  if (statements.length === 0 || each('CreateRoleStmt', statements).length > 0) return;

  const roles = new Set<string>();
  JSON.stringify(statements, (key, value) => {
    if (key === 'rolename') roles.add(value);
    return value;
  });

  const { rows } = await db.query<{ name: string }>(
    'select name from unnest($1::text[]) as name where name not in (select rolname from pg_roles)',
    [[...roles]],
  );
  for (const { name } of rows) await db.query(`create role ${quoteName(name)} superuser`);
}
