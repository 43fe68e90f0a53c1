import type {
  ChangeStep,
  DeleteStep,
  InsertStep,
  SeekStep,
  SqlStep,
  Step,
  UpdateStep,
  UpsertStep,
} from '../definition/step.js';
import type { Value, ValueObject } from '../values/value.js';

/** Columns to write, and a value for each. A column that is kept as it is does not appear. */
export interface Assignment {
  readonly columns: readonly string[];
  readonly values: readonly Value[];
}

/** The driver's own note of which row a `find` gave. */
export type RowHandle = readonly (string | null)[];

export interface RowChange {
  readonly handle: RowHandle;
  readonly assignment: Assignment;
}

/** What a row wants of the database. `match` has a value for each of the step's match terms. */
export type Operation =
  | { readonly kind: 'find'; readonly step: SeekStep | ChangeStep; readonly match: readonly Value[] }
  | { readonly kind: 'insert'; readonly step: InsertStep | UpsertStep; readonly assignment: Assignment }
  /** Changes whatever matches, with no `find` before it. */
  | {
      readonly kind: 'changeMatches';
      readonly step: ChangeStep;
      readonly match: readonly Value[];
      readonly assignment: Assignment;
    }
  | {
      readonly kind: 'changeFound';
      readonly step: UpdateStep | UpsertStep | DeleteStep;
      readonly match: readonly Value[];
      readonly changes: readonly RowChange[];
    }
  | { readonly kind: 'sql'; readonly step: SqlStep; readonly params: readonly Value[] };

export type SqlOperation = Extract<Operation, { kind: 'sql' }>;

export interface Wait {
  readonly kind: 'wait';
  readonly step: Step;
  /** Resume the row once this has settled. It never rejects. */
  readonly until: Promise<unknown>;
  /** It is a call that goes on if this run of the row is given up. The next run then has its result. */
  readonly outlivesRun?: boolean | undefined;
}

export type Request =
  | Operation
  | Wait
  /** `closing` is the commit that ends the row, or the job where it commits as a whole. */
  | { readonly kind: 'commit'; readonly writes: boolean; readonly closing: boolean }
  | { readonly kind: 'rollback'; readonly writes: boolean }
  /** Undo what the current step wrote, and nothing before it. */
  | { readonly kind: 'undoStep' };

export interface Reply {
  readonly rows: readonly ValueObject[];
  /** May be more than `rows` holds, where only the first is read. */
  readonly count: number;
  /** From a `find`: one for each row. */
  readonly handles: readonly RowHandle[];
  readonly wrote: boolean;
}

export const NOTHING: Reply = { rows: [], count: 0, handles: [], wrote: false };

/** A driver answers each request with `next`, or throws a `ValueError` or a `TimedOut` into the flow. */
export type Flow<Result = void> = Generator<Request, Result, Reply>;

/** A statement or a script ran out of time. The job is to be retried. */
export class TimedOut extends Error {
  override readonly name: string = 'TimedOut';
  readonly code: string = '57014';
}

/** A call got no reply, or one that asks for another try. */
export class ServiceUnavailable extends TimedOut {
  override readonly name: string = 'ServiceUnavailable';

  constructor(
    message: string,
    override readonly code: string,
  ) {
    super(message);
  }
}

/** What the engine must know of a step that has a statement. */
export interface StepFacts {
  /** The columns that `setFrom` may set. */
  readonly columns: readonly string[];
  /** The step's rows can be changed with no `find` first: it cannot match too many. */
  readonly changesDirectly: boolean;
  /** The tables that it may look at and change, by oid, through whatever it sets off. */
  readonly reads: readonly number[] | 'all';
  readonly writes: readonly number[] | 'all';
}
