import type { Check, StaticCheck } from '../definition/check.js';
import { DefinitionError } from '../definition/definition-error.js';
import type { TableName } from '../definition/step.js';
import { UsageError } from '../errors/usage-error.js';
import { missingTable, type Referenced, readReferenced } from '../plan/check-names.js';
import type { Queryable } from '../postgres/connection.js';
import type { Database } from '../postgres/database.js';
import { readTableNames, readTables } from '../target/catalog.js';
import { readingCatalog } from '../target/settings.js';
import type { Table } from '../target/table.js';
import { unknownName } from '../values/nearest.js';
import { type Constraint, readUnvalidated } from './table-rules.js';

/** A static check, fitted to the catalog. */
export interface BoundCheck {
  readonly table: Table;
  readonly checks: readonly Check[];
  readonly referenced: Referenced;
  readonly constraints: readonly Constraint[];
}

/**
 * Throws `DefinitionError`.
 * @param only the name of the one check or constraint to keep
 */
export function bindCheck(database: Database, check: StaticCheck, only?: string): Promise<BoundCheck> {
  return readingCatalog(database, async (db) => {
    const table = await requireTable(db, check.table);
    const declared = check.checksOver(table.columns.map(({ name }) => name));
    const unvalidated = await readUnvalidated(db, table);

    const names = [...declared, ...unvalidated].map(({ name }) => name);
    if (only !== undefined && !names.includes(only)) throw new UsageError(unknownName('check', only, names));

    const isChosen = ({ name }: { name: string }): boolean => name === (only ?? name);
    const checks = declared.filter(isChosen);
    const referenced = await readReferenced(db, checks);

    return { table, checks, referenced, constraints: unvalidated.filter(isChosen) };
  });
}

/** Throws `DefinitionError`. */
export async function requireTable(db: Queryable, name: TableName): Promise<Table> {
  const [table] = await readTables(db, [name]);
  if (table) return table;
  throw new DefinitionError([missingTable(name, await readTableNames(db))]);
}

/** The columns of the primary key. None if the table has no such key. */
export async function readPrimaryKey(db: Queryable, table: Table): Promise<string[]> {
  const { rows } = await db.query<{ name: string }>(
    `select attname as name
     from pg_constraint, unnest(conkey) with ordinality as key (number, place), pg_attribute
     where conrelid = $1 and contype = 'p' and attrelid = conrelid and attnum = number order by place`,
    [table.oid],
  );
  return rows.map(({ name }) => name);
}
