import type { Formula, SetFormula } from '../formula/formula.js';
import type { PostgresConnection } from './connection-definition.js';
import type { Location, MatchTerm, Named, TableName } from './step.js';

/** The keys of which a check has one. */
export const CHECK_KINDS = ['unique', 'references', 'condition', 'notNull'] as const;

interface CheckBase {
  readonly name: string;
  readonly location: Location;
  /** Undefined for Rowgate's own words. */
  readonly message: Formula<string> | undefined;
}

export interface ValuesCheck extends CheckBase {
  readonly kind: 'unique' | 'notNull';
  readonly values: readonly Formula[];
}

export interface ReferencesCheck extends CheckBase {
  readonly kind: 'references';
  readonly table: TableName;
  readonly match: readonly MatchTerm[];
}

export interface ConditionCheck extends CheckBase {
  readonly kind: 'condition';
  readonly condition: Formula<boolean | null>;
}

export type Check = ValuesCheck | ReferencesCheck | ConditionCheck;

/** A file of `checks/`: checks of what a table holds. */
export interface StaticCheck {
  readonly name: string;
  readonly description: string | undefined;
  readonly table: TableName;
  readonly timezone: string;
  /** Its formulas name the table's columns, which only the database knows. Throws `DefinitionError`. */
  checksOver(columns: readonly string[]): Check[];
}

export interface MaxErrors {
  readonly amount: number;
  readonly unit: 'rows' | 'percent';
}

export interface RecycleSettings {
  /** A newer row with the same values replaces a rejected one. Empty where none does. */
  readonly key: readonly Formula[];
  readonly everyMs: number | undefined;
}

interface SqlSourceBase {
  /** Undefined for Rowgate's own database. */
  readonly connection?: PostgresConnection | undefined;
  /** The schema that stands in for its connection in a test. */
  readonly standIn?: string | undefined;
}

export interface TableSource extends SqlSourceBase {
  readonly kind: 'table';
  readonly table: TableName;
  /** An SQL condition. */
  readonly where: string | undefined;
  readonly afterRow: 'delete' | readonly Named<SetFormula>[] | undefined;
}

export interface QuerySource extends SqlSourceBase {
  readonly kind: 'query';
  readonly text: string;
  readonly location: Location;
}

/** What a type says of checking, recycling and being run with no broker. */
export interface Loading {
  readonly checks: readonly Check[];
  readonly maxErrors: MaxErrors | undefined;
  readonly recycle: RecycleSettings | undefined;
  /** The static checks that follow a `run`. */
  readonly afterLoad: readonly string[];
  /** Where `run` finds its rows when it is given no file. */
  readonly sqlSource: TableSource | QuerySource | undefined;
}
