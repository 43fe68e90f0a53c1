import type { Check } from '../definition/check.js';
import type { Problem } from '../definition/definition-error.js';
import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import { isTableStep, type Location, type TableName, type TableStep } from '../definition/step.js';
import type { Columns } from '../formula/formula.js';
import type { Queryable } from '../postgres/connection.js';
import { readTableNames, readTables } from '../target/catalog.js';
import type { Table } from '../target/table.js';
import { didYouMean } from '../values/nearest.js';

/** The tables and columns that a type names and the catalog lacks. */
export function missingNames(
  type: MessageType,
  tables: readonly (Table | undefined)[],
  tableNames: readonly string[],
): Problem[] {
  return type.allSteps.filter(isTableStep).flatMap((step) => {
    const table = tables[step.slot];
    return table ? missingColumns(table, namedColumns(step)) : [missingTable(step.table, tableNames)];
  });
}

export function missingTable(table: TableName, tableNames: readonly string[]): Problem {
  const name = [table.schema, table.name].filter(Boolean).join('.');
  return { location: table.location, message: `There is no table "${name}".${didYouMean(name, tableNames)}` };
}

interface NamedColumn {
  readonly name: string;
  readonly location: Location;
}

function namedColumns(step: TableStep): NamedColumn[] {
  const read = (columns: Columns): string[] => (columns === 'all' ? [] : [...columns]);
  const at = (names: readonly string[]) => names.map((name) => ({ name, location: step.location }));

  return [
    ...('match' in step ? step.match : []).map(({ column, location }) => ({ name: column, location })),
    ...('orderBy' in step ? step.orderBy : []).map(({ column, location }) => ({ name: column, location })),
    ...('set' in step ? step.set : []),
    ...('setOnInsert' in step ? step.setOnInsert : []),
    ...at(read(step.reads.target)),
    // An `after` hook may add columns of its own.
    ...at(step.after ? [] : read(step.use.columns)),
  ];
}

export function missingColumns(table: Table, named: readonly NamedColumn[]): Problem[] {
  const columns = table.columns.map(({ name }) => name);
  return named
    .filter(({ name }) => !columns.includes(name))
    .map(({ name, location }) => ({
      location,
      message: `${table.name} has no column "${name}".${didYouMean(name, columns)}`,
    }));
}

/** By the place of the check; undefined for one of another kind. */
export type Referenced = readonly (Table | undefined)[];

/** The tables of `references` checks. Throws `DefinitionError` if a table or a column is not there. */
export async function readReferenced(db: Queryable, checks: readonly Check[], schema?: string): Promise<Referenced> {
  const references = checks.filter((check) => check.kind === 'references');
  const names = references.map(({ table }) => ({ ...table, schema: table.schema ?? schema }));
  const tables = names.length > 0 ? await readTables(db, names) : [];

  const problems: Problem[] = [];
  for (const [index, check] of references.entries()) {
    const table = tables[index];
    const named = check.match.map(({ column, location }) => ({ name: column, location }));
    problems.push(...(table ? missingColumns(table, named) : [missingTable(check.table, await readTableNames(db))]));
  }
  if (problems.length > 0) throw new DefinitionError(problems);

  return checks.map((check) => (check.kind === 'references' ? tables[references.indexOf(check)] : undefined));
}
