import type { Value } from '../../values/value.js';
import type { Compiled, Evaluate } from '../compiled.js';
import type { KEEP, Steering } from '../formula.js';
import { atLoad } from '../formula-error.js';
import type { Names } from '../names.js';
import type { ReadLog } from '../reads.js';
import type { Node } from '../tree.js';
import type { Parameter } from './parameters.js';

/** The target of a `GOTOSTEP`, and where the formula names it. */
export interface Jump {
  readonly step: string | number;
  readonly offset: number;
}

/** A class, so that no object from a message can pass for a decision. */
export class Steer {
  constructor(readonly steering: Steering) {}
}

/** What a formula may give besides a value, in the one place where each has a meaning. */
export type ResultKind = 'keep' | 'steering';
export type FormulaResult = Value | typeof KEEP | Steer;

/** What a call may ask of the compiler. */
export interface CallCompiler {
  readonly names: Names;
  readonly log: ReadLog;
  readonly jumps: Jump[];
  value(node: Node): Evaluate;
  result(node: Node, allowed: ResultKind | undefined): Evaluate<FormulaResult>;
  shaped(node: Node): Compiled;
  markSensitive(): void;
}

export interface CallSite {
  readonly compiler: CallCompiler;
  readonly timezone: string;
  value(arg: Node): Evaluate;
  /** For an argument that is handed on as the call's own result, such as a branch of `IF`. */
  result(arg: Node): Evaluate<FormulaResult>;
}

interface Traits {
  readonly aliases?: readonly string[];
  readonly volatile?: boolean;
  readonly gives?: ResultKind;
}

export interface BuiltIn extends Traits {
  /** As in the manual. `?` marks an optional argument and `…` any number more; the arity follows from it. */
  readonly signature: string;
  readonly names: readonly string[];
  readonly least: number;
  readonly most: number;
  readonly compile: (site: CallSite, ...args: Node[]) => Evaluate<FormulaResult>;
}

/** A function that decides for itself which arguments to evaluate, and what NULL means. */
export function define(signature: string, compile: BuiltIn['compile'], traits: Traits = {}): BuiltIn {
  const [name = '', ...parameters] = signature.match(/[\w?…]+/g) ?? [];
  return {
    ...traits,
    signature,
    compile,
    names: [name, ...(traits.aliases ?? [])],
    least: parameters.filter((parameter) => /^\w+$/.test(parameter)).length,
    most: parameters.includes('…') ? Number.POSITIVE_INFINITY : parameters.length,
  };
}

/** A function of all its arguments, NULL or not. */
export function ofValues(signature: string, apply: (values: Value[], timezone: string) => Value): BuiltIn {
  return define(signature, ({ value, timezone }, ...args) => {
    const evaluators = args.map(value);
    return (scope) => {
      const values = evaluators.map((evaluate) => evaluate(scope));
      return apply(values, timezone);
    };
  });
}

/**
 * A function that is NULL if any argument is. `apply` gets each argument as its parameter converts it (undefined for
 * one that was left out), and then the time zone.
 */
export function strict<Args extends unknown[]>(
  signature: string,
  parameters: { readonly [Index in keyof Args]: Parameter<Args[Index]> },
  apply: NoInfer<(...args: [...Args, timezone: string]) => Value>,
  traits?: Traits,
): BuiltIn {
  const compile: BuiltIn['compile'] = ({ value, timezone }, ...args) => {
    const readers = parameters.map((parameter, index) => {
      const arg = args[index];
      if (parameter.checkedAtLoad && arg?.kind === 'literal' && arg.value !== null) {
        atLoad(arg.offset, () => parameter.convert(arg.value, timezone));
      }
      return { evaluate: arg && value(arg), convert: parameter.convert };
    });

    return (scope) => {
      const converted: unknown[] = [];
      for (const { evaluate, convert } of readers) {
        const argument = evaluate?.(scope);
        converted.push(argument === undefined || argument === null ? argument : convert(argument, timezone));
      }
      if (converted.includes(null)) return null;

      converted.push(timezone);
      return apply(...(converted as [...Args, string]));
    };
  };
  return define(signature, compile, traits);
}
