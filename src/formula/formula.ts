import type { Value, ValueObject } from '../values/value.js';

export type Outcome = 'failure' | 'zero' | 'one' | 'many';
export type ExitStatus = 'success' | 'retry' | 'failed' | 'disable';

/** What `$message` reads. */
export interface MessageInfo {
  readonly id: string | null;
  readonly type: string;
  readonly name: string | null;
  readonly routingKey: string | null;
  readonly timestamp: Value;
  readonly attempt: number;
  readonly headers: ValueObject;
  /** The parsed body. */
  readonly body: Value;
  /** Tells it from every other message of its type, even if it has no id. No formula reads it. */
  readonly recordKey?: string | undefined;
  /** What a message that it publishes needs to continue its trace. No formula reads them. */
  readonly traceHeaders?: ValueObject | undefined;
}

/** What `$step` and the step functions read. */
export interface StepState {
  readonly outcome: Outcome;
  /** `$step.column` reads the first. Empty after a rollback. Holds only the columns that some formula reads. */
  readonly rows: readonly ValueObject[];
  readonly rowCount: number;
  /** Rows matched before `onlyIf`. */
  readonly matched: number;
  readonly inserted: boolean;
  readonly error?: { readonly code?: string | undefined; readonly message: string };
}

/** Everything that a formula can see. Names are turned into slots when it is compiled. */
export interface Scope {
  readonly fields: ValueObject;
  readonly rowNumber: number;
  readonly message: MessageInfo;
  readonly target: ValueObject | null;
  /** The elements and indexes of the enclosing `forEach` steps. */
  readonly locals: readonly Value[];
  /** Undefined for a step that has not run. */
  readonly steps: readonly (StepState | undefined)[];
  variable(slot: number): Value;
  /** Is given what a formula has made of a sensitive value. */
  noteSecret?(value: Value): void;
}

/** Columns of a row; `all` where the row is used whole. */
export type Columns = ReadonlySet<string> | 'all';

/** A part of the message that a formula names: a field or `$message.body`, or a path inside one. */
export interface Input {
  /** With each name as it was declared, such as `customer.email`. */
  readonly path: string;
  readonly evaluate: (scope: Scope) => Value;
  readonly isPresent?: ((scope: Scope) => boolean) | undefined;
}

/** What a formula depends on. */
export interface Reads {
  readonly inputs: ReadonlySet<Input>;
  /** By step slot. A step function such as `ROWCOUNT($step)` reads a step and none of its columns. */
  readonly steps: ReadonlyMap<number, Columns>;
  readonly target: Columns;
  readonly variables: ReadonlySet<number>;
  /** By slot: the fields or columns that are read of a `forEach` element. */
  readonly locals: ReadonlyMap<number, Columns>;
  /** It calls `NOW`, `TODAY`, `UUID` or a function of the user's. */
  readonly volatile: boolean;
  /** It reads the clock, `UUID` or `$message.attempt`, so another delivery of the message gives another result. */
  readonly perDelivery: boolean;
  /** Its result may hold a sensitive value, or something made of one. */
  readonly sensitive: boolean;
}

export interface Formula<Result = Value> {
  readonly text: string;
  readonly reads: Reads;
  /** Throws `ValueError`, and nothing else. */
  readonly evaluate: (scope: Scope) => Result;
}

/** The result of `KEEP()`. */
export const KEEP: unique symbol = Symbol('keep');

/** A value of `set` or `setOnInsert`. */
export type SetFormula = Formula<Value | typeof KEEP>;

/** What a step's `when` decides: TRUE is `run`; FALSE, NULL and `SKIPSTEP()` are `skip`. */
export type Steering =
  | { readonly kind: 'run' }
  | { readonly kind: 'skip' }
  | { readonly kind: 'goto'; readonly step: string | number }
  | { readonly kind: 'nextRow' }
  | { readonly kind: 'failStep'; readonly text: string }
  | { readonly kind: 'failRow'; readonly text: string }
  | { readonly kind: 'endJob'; readonly status: ExitStatus; readonly text?: string };
