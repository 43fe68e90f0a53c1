import type { WriteKind } from '../table.js';

/**
 * The way from a step to something that it sets off, outermost first, as `explain` prints it:
 * `['the trigger audit on orders', 'the function record_change()', 'the statement "insert into changes …"']`.
 * Empty for what the step's own statement does to a table that it names.
 */
export type Path = readonly string[];

/** Something that a step may do, in words for `explain`: `runs dynamic SQL`, `calls set_config`. */
export interface Finding {
  readonly what: string;
  readonly path: Path;
}

/** Where an `sql` step's own statement takes the value of a column from. */
export type ValueOrigin =
  /** A bare parameter, counted from 0, or one that is cast to the column's own type. */
  | { readonly kind: 'parameter'; readonly index: number }
  /** A sequence or a random UUID, which no other row can predict. */
  | { readonly kind: 'generated' };

/** One way in which a step reaches the rows of a table. */
export interface TableAccess {
  /** A view counts as the tables behind it, and a partition or a child as its root. */
  readonly table: number;
  readonly name: string;
  /** `reference` is the check of a foreign key, which reads its parent, or its children where a parent goes. */
  readonly kind: 'read' | 'reference' | WriteKind;
  /** Those that a read looks at, or that an update sets. */
  readonly columns: readonly string[] | 'all';
  readonly path: Path;
  /** It is a foreign key's action. */
  readonly cascades?: boolean;
  /**
   * Only for an `sql` step's own statement, by column. Every row that it reads, updates or deletes has these values,
   * and the one row that it inserts gets them.
   */
  readonly values?: ReadonlyMap<string, ValueOrigin>;
}

/** A use of the time at which the transaction began: `now()`, `current_timestamp` and their like. */
export interface ClockUse extends Finding {
  /**
   * `default`: the whole default of `column`, a timestamp, which Rowgate can supply in a table step's own insert.
   * `stamp`: a row trigger assigns it to `column` of the row that a table step's own statement writes, and to no more.
   */
  readonly kind: 'default' | 'stamp' | 'other';
  readonly column?: string;
  readonly on?: WriteKind;
}

/** All that one step may do, through whatever it sets off. Its lists are complete only if `unknown` is empty. */
export interface Effects {
  readonly accesses: readonly TableAccess[];
  /** What could not be read, and so may do anything. */
  readonly unknown: readonly Finding[];
  /** What leaves or reads state of the transaction or the session: settings, temporary tables, locks, its id. */
  readonly state: readonly Finding[];
  /** It does something lasting that is no write of a row: it sends a notification, or sets a sequence. */
  readonly hasOtherWrites: boolean;
  readonly clock: readonly ClockUse[];
  /** What runs once for a statement, or at the commit, and so would show that rows share either. */
  readonly perStatement: readonly Finding[];
  /** The columns that triggers may change in the rows which the step's own statement writes. */
  readonly altered: Readonly<Record<'insert' | 'update', readonly string[] | 'all'>>;
  /** It may write, or have a row dropped by a trigger or a rule, where its statement counts no row. */
  readonly writesUncounted: boolean;
  /** It may queue a check or a trigger that waits for the commit. */
  readonly defers: 'nothing' | 'constraints' | 'triggers';
  /** It runs SQL that the user wrote: an `sql` step, a view, or the body of a function. */
  readonly runsUserSql: boolean;
  /** Tables, columns, functions and privileges that are not there, of the code that runs for every row. */
  readonly missing: readonly Finding[];
  /** Its statement is one that PREPARE and EXPLAIN take. */
  readonly isPreparable: boolean;
}

/** The step's own statement does it, and not something that the statement sets off. */
export function isOwn({ path, kind }: TableAccess): boolean {
  return path.length === 0 && kind !== 'reference';
}

export function isWrite({ kind }: TableAccess): boolean {
  return kind !== 'read' && kind !== 'reference';
}
