import type { MessageInfo, Outcome } from '../formula/formula.js';
import type { Value, ValueObject } from '../values/value.js';

/** Where a script or hook is being called. */
export interface CallContext {
  readonly step: string;
  readonly fields: ValueObject;
  readonly rowNumber: number;
  readonly message: MessageInfo;
}

export interface ScriptContext extends CallContext {
  /** Aborts when the script has run out of time, or its task is stopped. */
  readonly signal: AbortSignal;
}

/**
 * Runs as a `script` step, possibly more than once for one row. An object that it returns is one found row, an array
 * is a row per element, and nothing is no row.
 */
export type Script = (params: ValueObject, context: ScriptContext) => unknown;

/**
 * Runs before a step's operation, with its `set`, `params` or `body` values (a seek's or delete's `match`). Change them
 * in place, or return the ones to replace.
 */
export type BeforeHook = (values: Record<string, Value>, context: CallContext) => unknown;

/** Runs after a step has succeeded, with its first row. Change it in place, or return the columns to replace. */
export type AfterHook = (
  row: Record<string, Value>,
  context: CallContext & { readonly outcome: Outcome; readonly rowCount: number },
) => unknown;

/** Turns the bytes of a body or a file into what JSON would have given. It must return at once, not a promise. */
export type Decoder = (bytes: Buffer, context: { readonly contentType: string | undefined }) => unknown;

/** What `extensions.ts` exports, by name or as its default export. */
export interface Extensions {
  /** Formula functions. They must return at once, not a promise. */
  readonly functions?: Readonly<Record<string, (...values: Value[]) => unknown>>;
  readonly scripts?: Readonly<Record<string, Script>>;
  /** Named by a step's `before` and `after`. */
  readonly hooks?: Readonly<Record<string, BeforeHook | AfterHook>>;
  /** Named by `source.decode`. */
  readonly decoders?: Readonly<Record<string, Decoder>>;
}
