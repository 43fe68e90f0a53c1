import type { Check, ConditionCheck, ReferencesCheck, ValuesCheck } from '../definition/check.js';
import { keyText } from '../engine/row-keys.js';
import type { Scope } from '../formula/formula.js';
import type { Referenced } from '../plan/check-names.js';
import type { Connection } from '../postgres/connection.js';
import { isPostgresError, UNNAMED_ERROR } from '../postgres/error-class.js';
import { arrayLiteral } from '../postgres/quote.js';
import { tryStatements } from '../postgres/try-statements.js';
import type { FailedCheck } from '../store/loads/violations.js';
import { writerFor } from '../target/codecs/term-value.js';
import { findText, takesValue } from '../target/statements.js';
import { columnOf, type Table } from '../target/table.js';
import { type Value, ValueError } from '../values/value.js';

/** A row to check. */
export interface RowToCheck {
  readonly scope: Scope;
  /** A value did not fit its field and reads as NULL, so only the row's keys mean anything. */
  readonly isMistyped: boolean;
}

interface Examined {
  /** All that show in a row by itself. */
  readonly violations: FailedCheck[];
  /** For each `unique` check, the key of each row. Rows with a NULL in it have none. */
  readonly keys: Map<number, (string | undefined)[]>;
}

/** Applies checks to many rows at a time. */
export class Checker {
  private readonly lookups: (ReferenceLookup | undefined)[];

  /** @param checks one that is undefined is left out, and the others keep their places */
  constructor(
    private readonly checks: readonly (Check | undefined)[],
    referenced: Referenced,
    timezone: string,
  ) {
    this.lookups = checks.map((check, index) =>
      check?.kind === 'references' ? new ReferenceLookup(check, referenced[index] as Table, timezone) : undefined,
    );
  }

  /** Call it in a transaction. */
  async examine(connection: Connection, rows: readonly RowToCheck[]): Promise<Examined> {
    const violations: FailedCheck[] = [];
    const keys: Examined['keys'] = new Map();

    for (const [index, check] of this.checks.entries()) {
      const evaluate = <Result>(formula: (scope: Scope) => Result): (Result | undefined)[] =>
        rows.map(({ scope, isMistyped }, row) => {
          try {
            return isMistyped && check?.kind !== 'unique' ? undefined : formula(scope);
          } catch (error) {
            if (!(error instanceof ValueError)) throw error;
            violations.push({ row, check: index, failure: error.message });
            return undefined;
          }
        });

      let passes: (boolean | null | undefined)[] = [];
      if (check?.kind === 'unique') {
        const found = evaluate((scope) => keyText(check.values, scope));
        keys.set(index, found);
      } else if (check?.kind === 'references') {
        const lookup = this.lookups[index] as ReferenceLookup;
        const references = evaluate((scope) => lookup.referenceOf(scope));
        passes = await lookUpOnce(connection, lookup, references);
      } else if (check) passes = evaluate(testOf(check));

      for (let row = 0; row < passes.length; row++) if (passes[row] === false) violations.push({ row, check: index });
    }
    return { violations, keys };
  }
}

function testOf(check: ConditionCheck | ValuesCheck): (scope: Scope) => boolean | null {
  if (check.kind === 'condition') return check.condition.evaluate;
  return (scope) => check.values.every((value) => value.evaluate(scope) !== null);
}

/** Many rows refer to the same few. */
async function lookUpOnce(
  connection: Connection,
  lookup: ReferenceLookup,
  references: readonly (Reference | undefined)[],
): Promise<boolean[]> {
  const distinct: Reference[] = [];
  const placeOf = new Map<string, number>();

  const places = references.map((reference) => {
    if (!reference) return undefined;

    const text = reference.join('\0');
    if (!placeOf.has(text)) placeOf.set(text, distinct.push(reference) - 1);
    return placeOf.get(text);
  });

  const found = await lookup.has(connection, distinct);
  return places.map((place) => place === undefined || found[place] === true);
}

/** The values of a match, as Postgres is to get them. */
type Reference = readonly string[];

/** Looks up the references of many rows with one statement. */
class ReferenceLookup {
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
