import { compare, equals } from '../values/compare.js';
import { toNumber } from '../values/convert.js';
import { add, divide, multiply, negate, subtract } from '../values/numbers/arithmetic.js';
import type { Numeric } from '../values/numbers/number.js';
import { toText } from '../values/text.js';
import type { Value } from '../values/value.js';
import type { Evaluate } from './compiled.js';
import { checkLength } from './operands.js';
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
