import type { Connection } from '../postgres/connection.js';
import type { BoundCheck } from './bind-check.js';
import { Checker } from './checker.js';
import { PreScan, VIOLATIONS } from './pre-scan.js';
import { type ScannedRows, scannedRows } from './scanned-rows.js';
import { pagesOf, rowJson, scopeReader } from './table-rows.js';
import { conditionFor } from './table-rules.js';

/**
 * Fills the violations with the rows of a table that break its checks and, numbered after those, its constraints.
 * Gives the rows that it looked at. The transaction must keep one snapshot.
 */
export async function findViolations(
  connection: Connection,
  bound: BoundCheck,
  timezone: string,
): Promise<ScannedRows> {
  const { table, checks, referenced, constraints } = bound;
  const rows = await scannedRows(connection, table);

  const conditions: (string | undefined)[] = [];
  for (const [index, check] of checks.entries()) {
    conditions.push(await conditionFor(connection, check, table, rows.from, referenced[index]));
  }
  const withFormulas = checks.map((check, index) => (conditions[index] === undefined ? check : undefined));
  const scan = await PreScan.begin(connection, new Checker(withFormulas, referenced, timezone));

  for (const [index, condition] of [...conditions, ...constraints.map(({ isBroken }) => isBroken)].entries()) {
    if (condition === undefined) continue;

    // Postgres may scan in parallel for CREATE TABLE AS, and never does for an INSERT.
    await connection.query(`
      create temp table rowgate_found as select ${rows.id} as row_id from ${rows.from} where ${condition};
      insert into ${VIOLATIONS} (row_id, check_index) select row_id, ${index} from pg_temp.rowgate_found;
      drop table pg_temp.rowgate_found`);
  }

  if (withFormulas.some(Boolean)) {
    const scopeOf = scopeReader(table, timezone);

    for await (const page of pagesOf(connection, `select ${rows.id}, ${rowJson(table)} from ${rows.from}`)) {
      const ids = page.map(([id]) => id as string);
      const rows = page.map(([, json]) => ({ scope: scopeOf(json as string), isMistyped: false }));
      await scan.add(ids, rows);
    }
    await scan.end();
  }
  return rows;
}
