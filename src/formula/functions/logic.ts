import { equals } from '../../values/compare.js';
import { unlessValueError } from '../../values/value.js';
import type { Evaluate } from '../compiled.js';
import { asCondition, flatten } from '../operators.js';
import { FormulaError, type Node } from '../tree.js';
import { type BuiltIn, type CallSite, define, type FormulaResult, ofValues } from './definition.js';

const NULL: Evaluate = () => null;

export const LOGIC_FUNCTIONS: readonly BuiltIn[] = [
  define(
    'IF(condition, then, else?)',
    ({ value, result }, condition, then, otherwise?: Node) => {
      const [test, ifTrue, ifNot] = [value(condition), result(then), otherwise ? result(otherwise) : NULL];
      return (scope) => (asCondition(test(scope)) ? ifTrue(scope) : ifNot(scope));
    },
    { aliases: ['IIF'] },
  ),
  connective('AND(condition, …)', false),
  connective('OR(condition, …)', true),
  define('NOT(condition)', ({ value }, condition) => {
    const test = value(condition);
    return (scope) => {
      const holds = asCondition(test(scope));
      return holds === null ? null : !holds;
    };
  }),
  define('TRUE()', () => () => true),
  define('FALSE()', () => () => false),

  define('ISERROR(value)', ({ value }, arg) => {
    const evaluate = value(arg);
    return (scope) => (unlessValueError(() => evaluate(scope)) ?? null) === null;
  }),
  ofValues('ISNULL(value)', ([value]) => value === null),
  ofValues('ISBLANK(value)', ([value]) => value === null || (typeof value === 'string' && value.trim() === '')),
  define('ISPRESENT(field)', ({ compiler }, field) => {
    const { isPresent } = compiler.shaped(field);
    if (!isPresent) throw new FormulaError('ISPRESENT takes a field, as in ISPRESENT(customer.email).', field.offset);
    return isPresent;
  }),

  define('IFERROR(value, fallback)', ({ result }, first, second) => {
    const [evaluate, fallback] = [result(first), result(second)];
    return (scope) => {
      const outcome = unlessValueError(() => evaluate(scope));
      return outcome === undefined ? fallback(scope) : outcome;
    };
  }),
  define('COALESCE(value, …)', ({ result }, ...args) => {
    const choices = args.map(result);
    return (scope) => {
      for (const choice of choices) {
        const chosen = choice(scope);
        if (chosen !== null) return chosen;
      }
      return null;
    };
  }),
  define('SWITCH(value, match, result, …, default?)', compileSwitch),

  ofValues('IN(value, candidate, …)', ([value = null, ...rest], timezone) => {
    if (value === null) return null;

    const candidates = flatten(rest);
    if (candidates.some((candidate) => equals(value, candidate, timezone))) return true;
    return candidates.includes(null) ? null : false;
  }),
  ofValues('DIFFERS(a, b)', ([left = null, right = null], timezone) => !equals(left, right, timezone)),
];

/** `decisive` settles the result at once. Failing that, a NULL makes it unknown. */
function connective(signature: string, decisive: boolean): BuiltIn {
  return define(signature, ({ value }, ...args) => {
    const tests = args.map(value);
    return (scope) => {
      let result: boolean | null = !decisive;
      for (const test of tests) {
        const holds = asCondition(test(scope));
        if (holds === decisive) return decisive;
        if (holds === null) result = null;
      }
      return result;
    };
  });
}

function compileSwitch({ value, result, timezone }: CallSite, subject: Node, ...rest: Node[]): Evaluate<FormulaResult> {
  const evaluate = value(subject);
  const cases: { match: Evaluate; result: Evaluate<FormulaResult> }[] = [];
  let otherwise: Evaluate<FormulaResult> = NULL;

  rest.forEach((arg, index) => {
    if (index % 2 === 1) return;

    const next = rest[index + 1];
    if (next) cases.push({ match: value(arg), result: result(next) });
    else otherwise = result(arg);
  });

  return (scope) => {
    const actual = evaluate(scope);
    const found = actual === null ? undefined : cases.find(({ match }) => equals(actual, match(scope), timezone));
    return (found?.result ?? otherwise)(scope);
  };
}
