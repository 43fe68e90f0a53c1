import { toInteger, toNumber } from '../../values/convert.js';
import { describe, toText } from '../../values/text.js';
import { toTime } from '../../values/time/convert-time.js';
import { type Value, ValueError } from '../../values/value.js';
import type { Compiled, Evaluate } from '../compiled.js';
import type { KEEP, Steering } from '../formula.js';
import type { Names } from '../names.js';
import type { ReadLog } from '../reads.js';
import { atLoad, type Node } from '../tree.js';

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

/** How a function takes one argument. */
export interface Parameter<Converted> {
  /** Never given NULL. Throws `ValueError`. */
  readonly convert: (value: Value, timezone: string) => Converted;
  /** A pattern, a format or a unit: where it is written out, a bad one is the definition's fault. */
  readonly checkedAtLoad?: boolean;
}

export const ANY: Parameter<Value> = { convert: (value) => value };
export const TEXT: Parameter<string> = { convert: toText };
export const NUMBER = { convert: toNumber };
export const TIME = { convert: (value: Value, timezone: string) => toTime(value, timezone) };
export const INTEGER: Parameter<number> = { convert: (value) => Number(toInteger(value)) };
export const COUNT = atLeast(0);
export const POSITION = atLeast(1);

export function optional<Converted>(parameter: Parameter<Converted>): Parameter<Converted | undefined> {
  return parameter;
}

export function setting<Converted>(convert: (text: string) => Converted): Parameter<Converted> {
  return { convert: (value) => convert(toText(value)), checkedAtLoad: true };
}

function atLeast(least: number): Parameter<number> {
  return {
    convert(value) {
      const integer = Number(toInteger(value));
      if (integer < least) throw new ValueError(`${describe(value)} is too small: the least is ${least}.`, '22023');
      return integer;
    },
  };
}
