import type { SqlStep, TableStep } from '../../definition/step.js';
import type { Program } from '../../engine/row-run.js';
import type { ColumnCodec } from '../../postgres/target/column-codec.js';
import type { Lookup } from '../../postgres/target/statements.js';
import type { Column, DataType, Table } from '../../postgres/target/table.js';
import type { Writer } from '../../postgres/target/term-value.js';
import type { Coarsen } from './key-forms.js';

/** How a type's steps reach Postgres. It follows from the definition and the catalog alone. */
export interface Plan extends Program {
  /** Changes whenever the catalog does. */
  readonly epoch: string;
  /** By slot. */
  readonly steps: readonly (StepPlan | undefined)[];
  /** The table of each `references` check, by the check's place. */
  readonly referenced: readonly (Table | undefined)[];
  /** Why one row may see another's work in ways that no key shows. With any, rows run one after another. */
  readonly rowByRow: readonly string[];
  /** It runs SQL of the user's, so the planner's settings are left alone. */
  readonly runsUserCode: boolean;
  /** The constraints to check at each commit of a row, quoted. */
  readonly deferred: readonly string[];
  /** No row can be tried in a group first, so each has savepoints of its own. */
  readonly needsCare: boolean;
  readonly turns: readonly Turn[];
  /** A commit in mid-flow may be followed by something slow, so others should see it at once. */
  readonly commitsEarly: 'never' | 'whenAlone' | 'always';
}

export type StepPlan = TablePlan | SqlPlan;

export interface SqlPlan {
  readonly kind: 'sql';
  readonly step: SqlStep;
  /** It may change something. Locking rows does not. */
  readonly writes: boolean;
  /** A count of zero means that it has changed nothing. */
  readonly countsWrites: boolean;
  /** It neither writes nor locks. */
  readonly readOnly: boolean;
  readonly dataTypes: ReadonlyMap<number, DataType>;
  /** Nothing depends on its result, so a row need not wait for it. */
  readonly blind: boolean;
}

export interface TablePlan {
  readonly kind: 'table';
  readonly step: TableStep;
  readonly table: Table;
  readonly codecs: ReadonlyMap<string, ColumnCodec>;
  readonly lookup: Lookup | undefined;
  /** One for each term of the lookup. */
  readonly termWriters: readonly Writer[];
  /** What a `find` gives, and what a write gives. Both begin with the columns of the table's keys. */
  readonly found: Returned;
  readonly written: Returned;
  /** Undefined where rows of a batch cannot affect each other through this table. */
  readonly order: StepOrder | undefined;
  /** It is an insert that no lookup of the type could see. */
  readonly unseen: boolean;
  /** An update or delete that counts no row has changed nothing. */
  readonly countsWrites: boolean;
  readonly blind: boolean;
}

export interface Returned {
  readonly columns: readonly Column[];
  /** Those that formulas read, with their place among `columns`. */
  readonly read: readonly { readonly name: string; readonly index: number; readonly codec: ColumnCodec }[];
}

/** Two rows whose order matters touch an equal key in some space, and at least one of them writes it. */
export interface KeyForm {
  readonly space: number;
  /** `index` is a place among the values of a lookup, or among the returned columns. */
  readonly parts: readonly { readonly column: Column; readonly index: number; readonly coarsen: Coarsen }[];
}

export interface Touch extends KeyForm {
  readonly access: 'read' | 'write';
  /** Whether it is the key that the row had, or the key that it has now. */
  readonly of: 'old' | 'new';
}

export interface StepOrder {
  /** Numbers the tables of the plan. */
  readonly table: number;
  /** A row at a later step is done with the table. */
  readonly lastSlot: number;
  readonly lookup: KeyForm | undefined;
  /** Rows may reach this lookup out of order, so each claims its key at the start. */
  readonly claimsAhead: boolean;
  readonly onInsert: readonly Touch[];
  readonly onChange: readonly Touch[];
}

/** How a transaction shares one table with those of other types and workers. */
export interface Turn {
  readonly oid: number;
  readonly name: string;
  /** `beside` runs next to others of its kind; `beside` and `read` exclude each other. */
  readonly mode: 'read' | 'beside' | 'alone';
  /** It is `beside` only thanks to a unique index, so a clash with another batch means running alone. */
  readonly keyed: boolean;
}
