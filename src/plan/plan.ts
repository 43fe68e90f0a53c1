import type { SqlStep, Step } from '../definition/step.js';
import type { Program } from '../engine/row-run.js';
import type { Formula } from '../formula/formula.js';
import type { ParameterWriter } from '../target/codecs/parameter-codec.js';
import type { Writer } from '../target/codecs/term-value.js';
import type { Analysis } from '../target/effects/analyze.js';
import type { Finding } from '../target/effects/effects.js';
import type { Column, DataType, Table } from '../target/table.js';
import type { Coarsen } from './key-forms.js';
import type { RemoteDatabase } from './remote-database.js';
import type { Shape, ShapedStep, Shapes } from './shapes.js';

/** How a type's steps reach Postgres. It follows from the definition and the catalog alone. */
export interface Plan extends Program {
  /** Tells whether the catalog is still what the plan rests on. */
  readonly fingerprint: Analysis['fingerprint'];
  /** By slot. */
  readonly steps: readonly (StepPlan | undefined)[];
  /** By the slot of each seek in another database. */
  readonly remote: readonly (RemotePlan | undefined)[];
  /** The tenant's, for a type with `schema`. */
  readonly schema?: string | undefined;
  /**
   * For a type with tenants: the places among `locks` of the tables in which two tenants may change the same row. Undefined
   * where messages do not show those rows, so that no tenant may overtake another.
   */
  readonly sharedLocks?: readonly number[] | undefined;
  /** The table of each `references` check, by the check's place. */
  readonly referenced: readonly (Table | undefined)[];
  /** How the type's own steps may change what those checks find. */
  readonly effectOnReferences: 'none' | 'adds' | 'removes';
  /** Why each message has a transaction of its own. With none, messages are batched. */
  readonly singleReasons: readonly Reason[];
  /** Whatever commits by itself, such as each row of a message or a file, has a transaction of its own too. */
  readonly isolatesRows: boolean;
  /** A step may leave settings or temporary tables on the connection. */
  readonly leavesState: boolean;
  readonly clock: ClockPolicy;
  /** The keys of all its lookups in tables that it writes can be told from a message before it runs. */
  readonly predictsKeys: boolean;
  /** Some step's rows are dealt out by partition, and each statement pays for the partitions that it opens. */
  readonly spansPartitions: boolean;
  /** It runs SQL of the user's, so the planner's settings are left alone. */
  readonly runsUserSql: boolean;
  /** Some check or trigger may wait for the commit. */
  readonly defers: boolean;
  /** No row can be tried in a group first, so each has savepoints of its own. */
  readonly needsSavepoints: boolean;
  readonly locks: readonly TableLock[];
  /** Postgres's `max_locks_per_transaction`. */
  readonly locksPerConnection: number;
  /** Messages with no key in common may overtake each other, and run side by side. */
  readonly runsInParallel: boolean;
  /** Some step may wait for a call, a hook, a delay or another database. */
  readonly makesCalls: boolean;
  /** Such a wait may come after its first statement, with the transaction open. */
  readonly callsAmidSteps: boolean;
  /** It has an `http` step, or a script with limits. */
  readonly hasLimitedCalls: boolean;
  /** Those of them for which a transaction must stay open. */
  readonly heldCalls: ReadonlySet<Step>;
  /** A commit in mid-flow may be followed by something slow, so others should see it at once. */
  readonly commitsEarly: 'never' | 'whenAlone' | 'always';
  /** What the steps need for every row, and the database lacks. */
  readonly missing: readonly Reason[];
}

export interface RemotePlan {
  readonly database: RemoteDatabase;
  /** That of a type with this one step, as if the other database were Rowgate's own. */
  readonly plan: Plan;
}

export interface Reason extends Finding {
  /** Undefined where it is about the whole type. */
  readonly step: Step | undefined;
}

/** `now()` stands still within a transaction, and must rise from one message to the next where they have an order. */
export interface ClockPolicy {
  /**
   * - `shared`: nothing shows the time, or Rowgate gives each row its own in place of the columns' defaults.
   * - `separate`: two messages for one key go in different transactions.
   * - `separateInserts`: the same, but only where the first inserts the row. An update's stamp is overwritten unread.
   */
  readonly kind: 'shared' | 'separate' | 'separateInserts';
  readonly uses: readonly Reason[];
}

export type StepPlan = TablePlan | SqlPlan;

interface BaseStepPlan {
  /** Undefined where rows of a batch cannot affect each other through this step's table. */
  readonly order: StepOrder | undefined;
  /** It may change rows. Locking them does not. */
  readonly writes: boolean;
  /** A count of zero means that it has changed nothing. */
  readonly countsWrites: boolean;
  /** It may change something that is no row, such as a setting, which a rollback must undo as well. */
  readonly changesState: boolean;
  /** Nothing depends on its result, so a row need not wait for it. */
  readonly isResultUnused: boolean;
}

export interface SqlPlan extends BaseStepPlan {
  readonly kind: 'sql';
  readonly step: SqlStep;
  readonly shape: Shape;
  readonly writers: readonly ParameterWriter[];
  readonly isPreparable: boolean;
  readonly dataTypes: ReadonlyMap<number, DataType>;
}

export interface TablePlan extends BaseStepPlan, ShapedStep {
  readonly kind: 'table';
  readonly shapes: Shapes;
  /** One for each term of the lookup. */
  readonly termWriters: readonly Writer[];
}

/** Two rows whose order matters touch an equal key in some space, and at least one of them writes it. */
export interface KeyForm {
  readonly space: number;
  /** `index` is a place among the values of a lookup, the returned columns, or the parameters of an `sql` step. */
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
export interface TableLock {
  readonly oid: number;
  readonly name: string;
  /** Whether it only reads the table, only inserts into it, or looks rows up and writes. */
  readonly mode: 'read' | 'append' | 'write';
  /** Set if a message tells all the rows that it can reach there, so that locking their keys will do. */
  readonly keys: LockedKeys | undefined;
}

export interface LockedKeys {
  readonly columns: readonly string[];
  /** Equal for all types whose keys of this table can be compared. */
  readonly space: string;
  readonly sources: readonly { readonly step: Step; readonly parts: readonly KeyPart[] }[];
}

export interface KeyPart {
  readonly formula: Formula<unknown>;
  readonly write: Writer['write'];
  readonly coarsen: Coarsen;
}
