import type { Connection } from '../postgres/connection.js';
import { quoteTable } from '../postgres/quote.js';
import type { Table } from '../target/table.js';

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
export async function scannedRows(connection: Connection, table: Table): Promise<ScannedRows> {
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
