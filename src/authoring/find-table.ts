import { UsageError } from '../admin/usage-error.js';
import { unknownName } from '../definition/document/problems.js';
import type { Queryable } from '../postgres/database.js';
import { readTableNames, readTables } from '../postgres/target/catalog.js';
import type { Table } from '../postgres/target/table.js';

/** The table or view that `name` or `schema.name` stands for. */
export async function findTable(db: Queryable, written: string): Promise<Table> {
  const dot = written.indexOf('.');
  const [table] = await readTables(db, [
    { schema: dot < 0 ? undefined : written.slice(0, dot), name: written.slice(dot + 1) },
  ]);

  if (!table) throw new UsageError(unknownName('table', written, await readTableNames(db)));
  return table;
}
