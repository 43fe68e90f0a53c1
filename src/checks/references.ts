import type { ReferencesCheck } from '../definition/check.js';
import type { Scope } from '../formula/formula.js';
import type { Connection } from '../postgres/connection.js';
import { isPostgresError, UNNAMED_ERROR } from '../postgres/error-class.js';
import { arrayLiteral } from '../postgres/quote.js';
import { tryStatements } from '../postgres/try-statements.js';
import { writerFor } from '../target/codecs/term-value.js';
import { findText, takesValue } from '../target/statements.js';
import type { Table } from '../target/table.js';
import { columnOf } from '../target/table.js';
import type { Value } from '../values/value.js';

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

    const isRefusedValue = (error: unknown) =>
      isPostgresError(error) && (error.code.startsWith('22') || error.code === UNNAMED_ERROR);
    const send = () => connection.execute({ name: '', text: this.text }, arrays);
    const answer = await tryStatements(connection, send, isRefusedValue);
    if (answer) {
      const found = new Set(answer.rows.map(([number]) => Number(number) - 1));
      return references.map((_, index) => found.has(index));
    }

    // Only Postgres can tell what is no value of an enum, say. Such a value refers to nothing.
    if (references.length === 1) return [false];
    const half = references.length >> 1;
    const first = await this.has(connection, references.slice(0, half));
    return [...first, ...(await this.has(connection, references.slice(half)))];
  }
}
