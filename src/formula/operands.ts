import { toBoolean } from '../values/convert.js';
import { isList } from '../values/kinds.js';
import { describe } from '../values/text.js';
import { type Value, ValueError, type ValueList } from '../values/value.js';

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
