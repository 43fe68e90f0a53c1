import { compare, equals } from '../values/compare.js';
import { toBoolean, toNumber } from '../values/convert.js';
import { add, divide, multiply, negate, subtract } from '../values/numbers/arithmetic.js';
import type { Numeric } from '../values/numbers/number.js';
import { describe, toText } from '../values/text.js';
import { isList, type Value, ValueError, type ValueList } from '../values/value.js';
import type { Evaluate } from './compiled.js';
import type { Operator } from './tree.js';

/** Never given NULL. */
type Operation = (left: Value, right: Value, timezone: string) => Value;

function arithmetic(operation: (left: Numeric, right: Numeric) => Numeric): Operation {
  return (left, right) => operation(toNumber(left), toNumber(right));
}

const OPERATIONS: Readonly<Record<Exclude<Operator, '&'>, Operation>> = {
  '+': arithmetic(add),
  '-': arithmetic(subtract),
  '*': arithmetic(multiply),
  '/': arithmetic(divide),
  '=': equals,
  '<>': (left, right, timezone) => !equals(left, right, timezone),
  '<': (left, right, timezone) => compare(left, right, timezone) < 0,
  '<=': (left, right, timezone) => compare(left, right, timezone) <= 0,
  '>': (left, right, timezone) => compare(left, right, timezone) > 0,
  '>=': (left, right, timezone) => compare(left, right, timezone) >= 0,
};

export function compileBinary(operator: Operator, left: Evaluate, right: Evaluate, timezone: string): Evaluate {
  if (operator === '&') {
    return (scope) => {
      const first = toText(left(scope), timezone);
      const second = toText(right(scope), timezone);
      checkLength(first.length + second.length);
      return first + second;
    };
  }

  const operation = OPERATIONS[operator];
  return (scope) => {
    const first = left(scope);
    const second = right(scope);
    return first === null || second === null ? null : operation(first, second, timezone);
  };
}

export function compileNegation(operand: Evaluate): Evaluate {
  return (scope) => {
    const value = operand(scope);
    return value === null ? null : negate(toNumber(value));
  };
}

/** In UTF-16 units; four times the default limit on a body. */
const LONGEST_TEXT = 64 * 1024 * 1024;

export function asCondition(value: Value): boolean | null {
  return value === null ? null : toBoolean(value);
}

export function asList(value: Value): ValueList | null {
  if (value === null || isList(value)) return value;
  throw new ValueError(`${describe(value)} is not a list.`, '22P02');
}

/** The values, with each list replaced by its elements, at any depth. */
export function flatten(values: ValueList): ValueList {
  return values.some(isList) ? ((values as readonly unknown[]).flat(1000) as ValueList) : values;
}

/** Call it before building a text, so that one message cannot exhaust the worker's memory. */
export function checkLength(length: number): void {
  if (length > LONGEST_TEXT) throw new ValueError(`A text may be at most ${LONGEST_TEXT} characters long.`, '54000');
}

export function joinTexts(texts: readonly string[], separator = ''): string {
  checkLength(texts.reduce((length, text) => length + text.length + separator.length, -separator.length));
  return texts.join(separator);
}
