import type { Node } from 'libpg-query';
import pg from 'pg';
import { as, each, loadParser, type Parser } from '../postgres/sql-syntax.js';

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
