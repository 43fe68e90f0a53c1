import { unknownName } from '../../definition/document/problems.js';
import { UsageError } from '../../errors/usage-error.js';
import type { Queryable } from '../database.js';
import { readTableNames, readTables } from './catalog.js';
import type { Table } from './table.js';

/** The table or view that `name` or `schema.name` stands for. */
export async function findTable(db: Queryable, written: string): Promise<Table> {
  const dot = written.indexOf('.');
  const [table] = await readTables(db, [
    { schema: dot < 0 ? undefined : written.slice(0, dot), name: written.slice(dot + 1) },
  ]);

  if (!table) throw new UsageError(unknownName('table', written, await readTableNames(db)));
  return table;
}
