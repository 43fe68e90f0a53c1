import type { Value, ValueList, ValueObject } from './value.js';

export function isList(value: Value | undefined): value is ValueList {
  return Array.isArray(value);
}

export function isObject(value: Value | undefined): value is ValueObject {
  if (typeof value !== 'object' || value === null) return false;

  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** What is left of a name when case, spaces and underscores are ignored. */
export function normalName(name: string): string {
  return name.replace(/[\s_]+/g, '').toLowerCase();
}

/** The object's own key that a name stands for: itself, else the first with the same `normalName`. */
export function keyOf(object: ValueObject, name: string): string | undefined {
  if (Object.hasOwn(object, name)) return name;

  const wanted = normalName(name);
  return Object.keys(object).find((key) => normalName(key) === wanted);
}

export function fieldOf(object: ValueObject, name: string): Value | undefined {
  const key = keyOf(object, name);
  return key === undefined ? undefined : object[key];
}
