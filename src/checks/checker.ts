import type { Check, ConditionCheck, ValuesCheck } from '../definition/check.js';
import { keyText } from '../engine/row-keys.js';
import type { Scope } from '../formula/formula.js';
import type { Referenced } from '../plan/check-names.js';
import type { Connection } from '../postgres/connection.js';
import type { FailedCheck } from '../store/loads/violations.js';
import type { Table } from '../target/table.js';
import { ValueError } from '../values/value.js';
import { type Reference, ReferenceLookup } from './references.js';

/** A row to check. */
export interface RowToCheck {
  readonly scope: Scope;
  /** A value did not fit its field and reads as NULL, so only the row's keys mean anything. */
  readonly isMistyped: boolean;
}

export interface Examined {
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
