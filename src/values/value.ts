import type { Decimal } from 'decimal.js';
import type { CalendarDate } from './time/calendar-date.js';
import type { Timestamp } from './time/timestamp.js';

/**
 * What fields, formulas and columns hold. A `number` stands for exactly the decimal that it prints as, so `19.99` is
 * 19.99; what a double cannot print is a `Decimal`.
 */
export type Value = null | boolean | string | number | Decimal | CalendarDate | Timestamp | ValueList | ValueObject;

export type ValueList = readonly Value[];

/** Lists the keys of an object that hold a field's default because the body did not have them. */
export const DEFAULTED: unique symbol = Symbol('defaulted');

/** An absent field is an absent key. Only own keys count. */
export interface ValueObject {
  readonly [name: string]: Value;
  readonly [DEFAULTED]?: ReadonlySet<string>;
}

/** A value that does not fit, or a formula that cannot be evaluated: the fault of the data, not of Rowgate. */
export class ValueError extends Error {
  override readonly name: string = 'ValueError';

  /** @param code the SQLSTATE that Postgres gives for the same fault, if there is one */
  constructor(
    message: string,
    readonly code?: string,
  ) {
    super(message);
  }
}

/** Undefined where the data is at fault. Any other error is Rowgate's own, and is not to be hidden. */
export function unlessValueError<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}

export function isList(value: Value | undefined): value is ValueList {
  return Array.isArray(value);
}

export function isObject(value: Value | undefined): value is ValueObject {
  if (typeof value !== 'object' || value === null) return false;

  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
