import type { Connection } from '../postgres/connection.js';
import { quoteTable } from '../postgres/quote.js';
import type { BoundCheck } from './bind-check.js';
import { Checker } from './checker.js';
import { BREACHES, Survey } from './survey.js';
import { pagesOf, rowJson, scopeReader } from './table-rows.js';
import { conditionFor } from './table-rules.js';

const ROW_ID = `t.tableoid || ' ' || t.ctid`;

/** Holds for the row `t` that the breach `b` names. */
export const IS_THAT_ROW = `t.ctid = split_part(b.row_id, ' ', 2)::tid and t.tableoid = split_part(b.row_id, ' ', 1)::oid`;

/**
 * Fills the breaches with the rows of a table that break its checks and, numbered after those, its constraints.
 * Gives the relation that holds the rows. The transaction must keep one snapshot.
 */
export async function findBreaches(connection: Connection, bound: BoundCheck, timezone: string): Promise<string> {
  const { table, checks, referenced, constraints } = bound;

  // The rows of a view have no place by which to find them again.
  const rows = table.stored ? quoteTable(table) : 'pg_temp.rowgate_copy';
  if (!table.stored) await connection.query(`create temp table ${rows} on commit drop as table ${quoteTable(table)}`);

  const conditions = checks.map((check, index) => conditionFor(check, table, rows, referenced[index]));
  const withFormulas = checks.map((check, index) => (conditions[index] === undefined ? check : undefined));
  const survey = await Survey.begin(connection, new Checker(withFormulas, referenced, timezone));

  for (const [index, condition] of [...conditions, ...constraints.map(({ isBroken }) => isBroken)].entries()) {
    if (condition === undefined) continue;

    // Postgres may scan in parallel for CREATE TABLE AS, and never does for an INSERT.
    await connection.query(`
      create temp table rowgate_found as select ${ROW_ID} as row_id from ${rows} t where ${condition};
      insert into ${BREACHES} (row_id, check_index) select row_id, ${index} from pg_temp.rowgate_found;
      drop table pg_temp.rowgate_found`);
  }

  if (withFormulas.some(Boolean)) {
    const scopeOf = scopeReader(table, timezone);

    for await (const page of pagesOf(connection, `select ${ROW_ID}, ${rowJson(table)} from ${rows} t`)) {
      const ids = page.map(([id]) => id as string);
      const subjects = page.map(([, json]) => ({ scope: scopeOf(json as string), isMistyped: false }));
      await survey.add(ids, subjects);
    }
    await survey.end();
  }
  return rows;
}
