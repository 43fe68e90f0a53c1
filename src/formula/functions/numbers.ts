import { compare } from '../../values/compare.js';
import { toNumber } from '../../values/convert.js';
import { add, compareNumbers, negate, remainder, round, truncate } from '../../values/numbers/arithmetic.js';
import type { Numeric } from '../../values/numbers/number.js';
import { isTime } from '../../values/time/convert-time.js';
import type { Value, ValueList } from '../../values/value.js';
import { flatten } from '../operators.js';
import { ANY, type BuiltIn, INTEGER, NUMBER, ofValues, optional, strict } from './definition.js';
import { dateOf } from './time.js';

export const NUMBER_FUNCTIONS: readonly BuiltIn[] = [
  strict('ROUND(number, places?)', [NUMBER, optional(INTEGER)], (number, places = 0) => round(number, places)),
  strict('TRUNC(number, places?)', [ANY, optional(INTEGER)], (value, places, timezone) =>
    isTime(value) && places === undefined ? dateOf(value, timezone) : truncate(toNumber(value), places ?? 0),
  ),
  strict('ABS(number)', [NUMBER], (number) => (compareNumbers(number, 0) < 0 ? negate(number) : number)),
  strict('MOD(number, divisor)', [NUMBER, NUMBER], remainder),
  extreme('MIN(value, …)', -1),
  extreme('MAX(value, …)', 1),
  ofValues('SUM(number, …)', (values) => {
    if (values.every((value) => value === null)) return null;
    return known(values).reduce<Numeric>((sum, value) => add(sum, toNumber(value)), 0);
  }),
  ofValues('COUNT(value, …)', (values) => known(values).length),
];

function extreme(signature: string, direction: 1 | -1): BuiltIn {
  return ofValues(signature, (values, timezone) =>
    known(values).reduce<Value>(
      (best, value) => (best === null || compare(value, best, timezone) * direction > 0 ? value : best),
      null,
    ),
  );
}

function known(values: ValueList): ValueList {
  return flatten(values).filter((value) => value !== null);
}
