import { toInteger, toNumber } from '../../values/convert.js';
import { describe, toText } from '../../values/text.js';
import { toTime } from '../../values/time/convert-time.js';
import { type Value, ValueError } from '../../values/value.js';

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
