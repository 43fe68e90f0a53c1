import { missingColumns, missingTable } from '../batch/plan/check-names.js';
import { columnOf } from '../batch/plan/table-use.js';
import type { Check, ReferencesCheck } from '../definition/check.js';
import { DefinitionError } from '../definition/definition-error.js';
import type { Scope } from '../formula/formula.js';
import type { Connection, Queryable } from '../postgres/connection.js';
import { classify } from '../postgres/error-class.js';
import { arrayLiteral } from '../postgres/quote.js';
import { readTableNames, readTables } from '../postgres/target/catalog.js';
import { findText, takesValue } from '../postgres/target/statements.js';
import type { Table } from '../postgres/target/table.js';
import { writerFor } from '../postgres/target/term-value.js';
import type { Value } from '../values/value.js';

/** By the place of the check; undefined for one of another kind. */
export type Referenced = readonly (Table | undefined)[];

export async function readReferenced(db: Queryable, checks: readonly Check[]): Promise<Referenced> {
  const references = checks.filter((check) => check.kind === 'references');
  const names = references.map(({ table }) => table);
  const tables = names.length > 0 ? await readTables(db, names) : [];

  return checks.map((check) => (check.kind === 'references' ? tables[references.indexOf(check)] : undefined));
}

/** Throws `DefinitionError` if a table or a column is not there. */
export async function requireReferenced(db: Queryable, checks: readonly Check[], tables: Referenced): Promise<void> {
  const problems = [];

  for (const [index, check] of checks.entries()) {
    if (check.kind !== 'references') continue;

    const table = tables[index];
    const named = check.match.map(({ column, location }) => ({ name: column, location }));
    problems.push(...(table ? missingColumns(table, named) : [missingTable(check.table, await readTableNames(db))]));
  }
  if (problems.length > 0) throw new DefinitionError(problems);
}

/** The values of a match, as Postgres is to get them. */
export type Reference = readonly string[];

/** Looks up the references of many rows with one statement. */
export class ReferenceLookup {
  private readonly text: string;
  private readonly terms: { evaluate(scope: Scope): Value; write(value: Value): string | null }[];

  constructor({ match }: ReferencesCheck, table: Table, timezone: string) {
    const terms = match.map(({ column, operator }) => ({ column: columnOf(table, column), operator }));
    this.text = findText(table, { terms, orderBy: [], limit: 1, lock: false, identify: false, count: false }, []);

    this.terms = match.filter(takesValue).map(({ column, operator, formula }) => {
      const { write } = writerFor({ column: columnOf(table, column), operator }, timezone);
      return { evaluate: formula.evaluate, write };
    });
  }

  /** Undefined if a value is NULL. Throws `ValueError` if one could not stand in its column. */
  referenceOf(scope: Scope): Reference | undefined {
    const values = this.terms.map(({ evaluate }) => evaluate(scope));
    if (values.includes(null)) return undefined;
    return this.terms.map(({ write }, index) => write(values[index] ?? null) as string);
  }

  /** Whether the table has each. Call it in a transaction. */
  async has(connection: Connection, references: readonly Reference[]): Promise<boolean[]> {
    if (references.length === 0) return [];

    const arrays = Array.from({ length: Math.max(this.terms.length, 1) }, (_, column) =>
      arrayLiteral(references.map((reference) => reference[column] ?? null)),
    );

    try {
      const [, { rows }] = await Promise.all([
        connection.query('savepoint reference'),
        connection.execute({ name: '', text: this.text }, arrays),
        connection.query('release reference'),
      ]);
      const found = references.map(() => false);
      for (const [number] of rows) found[Number(number) - 1] = true;
      return found;
    } catch (error) {
      if (classify(error) !== 'data' || !(error as { code: string }).code.startsWith('22')) throw error;

      // Only Postgres can tell what is no value of an enum, say. Such a value refers to nothing.
      await connection.query('rollback to reference; release reference');
      if (references.length === 1) return [false];

      const half = references.length >> 1;
      const first = await this.has(connection, references.slice(0, half));
      return [...first, ...(await this.has(connection, references.slice(half)))];
    }
  }
}
