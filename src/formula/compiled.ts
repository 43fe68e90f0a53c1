import type { Value } from '../values/value.js';
import type { Scope } from './formula.js';
import type { ValueShape } from './names.js';

export type Evaluate<Result = Value> = (scope: Scope) => Result;

/** A part of a formula, ready to run. */
export interface Compiled<Result = Value> {
  readonly evaluate: Evaluate<Result>;
  /** It is a sensitive value, or is made of one. */
  readonly sensitive?: boolean | undefined;
  readonly shape?: ValueShape | undefined;
  /** Set where it is an `Input`. */
  readonly path?: string | undefined;
  /** For `ISPRESENT`, where the part names a field. */
  readonly isPresent?: Evaluate<boolean>;
}

/** Tells the scope each result, so that it can be masked as the value that it was made of is. */
export function notingSecret<Outcome>(evaluate: Evaluate<Outcome>): Evaluate<Outcome> {
  return (scope) => {
    const result = evaluate(scope);
    scope.noteSecret?.(result as Value);
    return result;
  };
}
