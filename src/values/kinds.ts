import type { Value, ValueList, ValueObject } from './value.js';

export function isList(value: Value | undefined): value is ValueList {
  return Array.isArray(value);
}

export function isObject(value: Value | undefined): value is ValueObject {
  if (typeof value !== 'object' || value === null) return false;

  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
