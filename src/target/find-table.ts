import { unknownName } from '../definition/document/problems.js';
import { UsageError } from '../errors/usage-error.js';
import type { Database } from '../postgres/database.js';
import { readTableNames, readTables } from './catalog.js';
import { readingCatalog } from './settings.js';
import type { Table } from './table.js';

/** The table or view that `name` or `schema.name` stands for. */
export async function findTable(db: Database, written: string): Promise<Table> {
  const dot = written.indexOf('.');
  const name = { schema: dot < 0 ? undefined : written.slice(0, dot), name: written.slice(dot + 1) };

  return readingCatalog(db, async (connection) => {
    const [table] = await readTables(connection, [name]);
    if (!table) throw new UsageError(unknownName('table', written, await readTableNames(connection)));
    return table;
  });
}
