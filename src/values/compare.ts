import { toBoolean, toNumber } from './convert.js';
import { checkDepth } from './json/json.js';
import { compareNumbers } from './numbers/arithmetic.js';
import { isNumeric } from './numbers/number.js';
import { CalendarDate } from './time/calendar-date.js';
import { isTime, toTimestamp } from './time/convert-time.js';
import { isList, isObject, type Value, ValueError } from './value.js';

/**
 * Negative, zero or positive, for two values that are not NULL. A text is converted to the kind of the other side, and a
 * date stands for its midnight. Throws `ValueError` where that fails.
 */
export function compare(left: Value, right: Value, timezone: string): number {
  if (typeof left === 'string' && typeof right === 'string') return compareTexts(left, right);
  if (typeof left === 'boolean' || typeof right === 'boolean') return +toBoolean(left) - +toBoolean(right);
  if (isNumeric(left) || isNumeric(right)) return compareNumbers(toNumber(left), toNumber(right));
  if (left instanceof CalendarDate && right instanceof CalendarDate) return order(left.epochDays, right.epochDays);
  if (!isTime(left) && !isTime(right)) throw new ValueError('Lists and objects have no order.', '42883');

  const [first, second] = [toTimestamp(left, timezone), toTimestamp(right, timezone)];
  return order(first.epochSeconds, second.epochSeconds) || first.micros - second.micros;
}

/** As `compare`, but NULL equals NULL, and lists and objects are equal if all that they hold is. */
export function equals(left: Value, right: Value, timezone: string): boolean {
  if (left === right) return true;
  if (typeof left === typeof right && typeof left !== 'object') return false;
  if (left === null || right === null) return false;
  return isNested(left) || isNested(right) ? isSame(left, right, timezone, 0) : compare(left, right, timezone) === 0;
}

/** Nothing is converted inside a list or an object: `[1]` and `["1"]` are different documents. */
function isSame(left: Value | undefined, right: Value | undefined, timezone: string, depth: number): boolean {
  if (left === right) return true;
  if (left === undefined || right === undefined) return false;
  if ((isNumeric(left) && isNumeric(right)) || (isTime(left) && isTime(right))) {
    return compare(left, right, timezone) === 0;
  }

  checkDepth(depth);
  if (isList(left) && isList(right)) {
    return left.length === right.length && left.every((part, at) => isSame(part, right[at], timezone, depth + 1));
  }
  if (!isObject(left) || !isObject(right)) return false;

  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && isSame(left[key], right[key], timezone, depth + 1))
  );
}

function isNested(value: Value): boolean {
  return isList(value) || isObject(value);
}

/** By code point, where JavaScript's own order would put an emoji before U+FFFD. */
function compareTexts(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left.charCodeAt(at) === right.charCodeAt(at)) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}

function order(left: number, right: number): number {
  return left === right ? 0 : Math.sign(left - right);
}
