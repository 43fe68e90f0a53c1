import type { Connection } from '../postgres/connection.js';
import { quoteTable } from '../postgres/quote.js';
import type { Table } from '../target/table.js';
import { keysMatch } from '../target/violation-test.js';
import { IS_THAT_ROW } from './find-violations.js';
import { VIOLATIONS } from './pre-scan.js';

interface Cascade {
  readonly name: string;
  readonly parent: string;
  readonly child: string;
  /** Holds for a row `c` of the child that refers to the row `t`. */
  readonly refers: string;
}

/** By the tables that hold the rows, since a key may refer to a partition or to a table that inherits. */
const CASCADES = `
  select conname as name, confrelid::regclass::text as parent, conrelid::regclass::text as child,
    ${keysMatch('c', 't')} as refers
  from pg_constraint k
  where contype = 'f' and confdeltype not in ('a', 'r')
    and confrelid in (select split_part(row_id, ' ', 1)::oid from ${VIOLATIONS})`;

/** Deletes the rows that the violations name: all of them, and no other. */
export async function removeRows(connection: Connection, table: Table, expected: number): Promise<void> {
  await refuseCascades(connection);

  const { rowCount } = await connection.query(
    `delete from ${quoteTable(table)} t using ${VIOLATIONS} b where ${IS_THAT_ROW}`,
  );
  if (rowCount !== expected) {
    throw new Error(`A trigger or a policy of ${table.name} kept some of the rows, so none was removed.`);
  }
}

/** Rows that went with a removed one would be kept nowhere. */
async function refuseCascades(connection: Connection): Promise<void> {
  for (const { name, parent, child, refers } of (await connection.query<Cascade>(CASCADES)).rows) {
    const { rowCount } = await connection.query(
      `select from ${VIOLATIONS} b, only ${parent} t, ${child} c
       where ${IS_THAT_ROW} and ${refers}
         and not exists (select from ${VIOLATIONS} other where other.row_id = c.tableoid || ' ' || c.ctid) limit 1`,
    );
    if (rowCount > 0) {
      throw new Error(
        `Removing these rows would also delete or change rows of ${child}, through ${name}, so none was removed.`,
      );
    }
  }
}
