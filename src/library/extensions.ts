import type { AfterHook, Decoder, ScriptContext } from '../definition/extensions.js';

/**
 * What `extensions.ts` exports. Give each parameter the type that your formulas pass: `string`, `boolean`, `Numeric`,
 * `CalendarDate`, `Timestamp`, a list or an object of these, or `null`.
 */
export interface TypedExtensions {
  /** Formula functions. They must return at once, not a promise. */
  readonly functions?: Readonly<Record<string, (...values: never[]) => unknown>>;
  /** For `script` steps. One may run more than once for a row. It returns a row, a list of rows or nothing. */
  readonly scripts?: Readonly<Record<string, (params: never, context: ScriptContext) => unknown>>;
  /** For a step's `before` and `after`. Only `after` has `outcome` and `rowCount` in its context. */
  readonly hooks?: Readonly<Record<string, (values: never, context: Parameters<AfterHook>[1]) => unknown>>;
  /** For `source.decode`. One gets the bytes of a body or a file, and returns its value at once, not a promise. */
  readonly decoders?: Readonly<Record<string, Decoder>>;
}

/**
 * Checks the shape of your extensions, and types their `context`.
 *
 * ```ts
 * export default defineExtensions({ functions: { DOMAIN: (email: string | null) => email?.split('@')[1] } });
 * ```
 */
export function defineExtensions<Given extends TypedExtensions>(extensions: Given): Given {
  return extensions;
}
