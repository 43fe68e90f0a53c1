import type { Connection } from '../postgres/connection.js';
import { quoteTable } from '../postgres/quote.js';
import type { Table } from '../target/table.js';
import type { BoundCheck } from './bind-check.js';
import { Checker } from './checker.js';
import { PreScan, VIOLATIONS } from './pre-scan.js';
import { pagesOf, rowJson, scopeReader } from './table-rows.js';
import { conditionFor } from './table-rules.js';

/**
 * Fills `VIOLATIONS` with the rows that break a table's checks or constraints. Constraints are numbered after checks.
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
      const toCheck = page.map(([, json]) => ({ scope: scopeOf(json as string), isMistyped: false }));
      await scan.add(ids, toCheck);
    }
    await scan.end();
  }
  return rows;
}

/** The rows that a static check looks at, each with a place by which it can be found again. */
export interface ScannedRows {
  /** Stands after FROM, and names each row `t`. */
  readonly from: string;
  /** What a violation has as the `row_id` of `t`. */
  readonly id: string;
  /** Holds for the row `t` that the violation `b` names. */
  readonly isThatRow: string;
}

/** For the rows of a table itself. */
export const IS_THAT_ROW = placesIn('t').isThatRow;

/** The rows of a view have no place, so they are copied. Each is kept as one value, since a column may be named `ctid`. */
async function scannedRows(connection: Connection, table: Table): Promise<ScannedRows> {
  const name = quoteTable(table);
  if (table.stored) return { from: `${name} t`, ...placesIn('t') };

  await connection.query(
    `create temp table rowgate_copy on commit drop as select (t.*)::${name} as whole from ${name} t`,
  );
  return { from: 'pg_temp.rowgate_copy kept, lateral (select (kept.whole).*) t', ...placesIn('kept') };
}

function placesIn(alias: string): Omit<ScannedRows, 'from'> {
  return {
    id: `${alias}.tableoid || ' ' || ${alias}.ctid`,
    isThatRow: `${alias}.ctid = split_part(b.row_id, ' ', 2)::tid and ${alias}.tableoid = split_part(b.row_id, ' ', 1)::oid`,
  };
}
