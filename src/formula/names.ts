import type { Value } from '../values/value.js';
import type { Reads, Scope } from './formula.js';

/** What is known of a value before it is there, so that a misspelt name inside it is found when compiling. */
export type ValueShape =
  /** Nothing can be reached inside a scalar, unless its type is `json`. */
  | { readonly kind: 'scalar'; readonly type: string }
  | { readonly kind: 'object'; readonly fields: readonly FieldName[] }
  | { readonly kind: 'list'; readonly element: ValueShape };

/** A key of `Scope.fields`. A definition's `Field` is one. */
export interface FieldName {
  readonly name: string;
  /** Undefined where it may hold anything. */
  readonly shape?: ValueShape | undefined;
  readonly sensitive?: boolean | undefined;
}

/** A step or a workflow's task: `$name`. */
export interface StepName {
  /** In `Scope.steps`. */
  readonly slot: number;
  /** The keys of its row, where they are known (a task's `Status`, …). Otherwise a column is read as it is written. */
  readonly columns?: readonly string[] | undefined;
  /** All its rows have the same columns, so reading one that a row lacks is an error. */
  readonly fixedColumns?: boolean | undefined;
}

/** `$$name`. */
export interface VariableName {
  /** For `Scope.variable`. */
  readonly slot: number;
  /**
   * What the variable's own formula reads; it is merged into the `reads` of each formula that names the variable.
   * It is asked for only then, so a getter may compile the variable on demand and notice a cycle.
   */
  readonly reads?: Reads | undefined;
  /** Set for a parameter of shared steps, which is none of the row's variables. */
  readonly evaluate?: ((scope: Scope) => Value) | undefined;
}

/** The element or the index of an enclosing `forEach`. It hides a field of the same name. */
export interface LocalName {
  /** In `Scope.locals`. */
  readonly slot: number;
  /** `compileList` gives an element's. */
  readonly shape?: ValueShape | undefined;
  readonly sensitive?: boolean | undefined;
  /** It is a row of a step with `fixedColumns`. */
  readonly fixedColumns?: boolean | undefined;
}

/** A function from `extensions`. What it returns goes through `fromNative`. */
export type UserFunction = (...values: Value[]) => unknown;

/** What a formula may name. Whatever is left out is an error to name. */
export interface Names {
  readonly timezone: string;
  /** In order, for `S1`, `S2`, …. */
  readonly fields?: readonly FieldName[] | undefined;
  /** Without the `$`. */
  readonly steps?: ReadonlyMap<string, StepName> | undefined;
  /** What an error calls them, if not steps. */
  readonly stepsAre?: 'task' | undefined;
  /** Without the `$$`. */
  readonly variables?: ReadonlyMap<string, VariableName> | undefined;
  readonly locals?: ReadonlyMap<string, LocalName> | undefined;
  /** Whether `$target` may be read. */
  readonly target?: boolean | undefined;
  /** Whether `$message` may be read. */
  readonly message?: boolean | undefined;
  /** The names in `$message.headers` whose values are sensitive, in lower case. */
  readonly sensitiveHeaders?: readonly string[] | undefined;
  /** Whether `$row` may be read. */
  readonly row?: boolean | undefined;
  /** Their names ignore case. A built-in function of the same name wins. */
  readonly functions?: Readonly<Record<string, UserFunction>> | undefined;
  /** What `SECRET` may read. */
  readonly secrets?: ReadonlyMap<string, string> | undefined;
  /** Bare words, in capitals, such as a workflow's `SUCCEEDED` and `WORKFLOWSTARTTIME`. They ignore case. */
  readonly words?: ReadonlyMap<string, (scope: Scope) => Value> | undefined;
}
