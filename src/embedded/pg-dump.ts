import type { Node } from 'libpg-query';
import pg from 'pg';
import type { Queryable } from '../postgres/database.js';
import { quoteName } from '../postgres/quote.js';
import type { Parser } from '../postgres/sql-syntax.js';
import { as, each, loadParser } from '../postgres/sql-syntax.js';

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

/** What a script runs, within `do` blocks too. One with a syntax error runs nothing, and the database says where. */
export async function statementsOf(script: string): Promise<Node[]> {
  return script.trim() === '' ? [] : parseScript(await loadParser(), script);
}

function parseScript(parser: Parser, script: string): Node[] {
  try {
    const statements: Node[] = (parser.parseSync(script).stmts ?? []).flatMap(({ stmt }) => stmt ?? []);
    const inner = each('DoStmt', statements).flatMap(({ args }) => queriesIn(parser, args));
    return [...statements, ...inner.flatMap((query) => parseScript(parser, query))];
  } catch {
    return [];
  }
}

function queriesIn(parser: Parser, options: readonly Node[] | undefined): string[] {
  const body = as('String', each('DefElem', options).find(({ defname }) => defname === 'as')?.arg)?.sval ?? '';
  const queries: string[] = [];

  try {
    JSON.stringify(parser.parsePlPgSQLSync(`do ${pg.escapeLiteral(body)}`), (key, value) => {
      if (key === 'sqlstmt') queries.push(value.PLpgSQL_expr.query);
      return value;
    });
  } catch {
    // The block is in another language, or needs the catalog to be parsed.
  }
  return queries;
}
