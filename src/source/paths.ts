import { fieldOf, isObject, normalName } from '../values/kinds.js';
import type { Value, ValueObject } from '../values/value.js';

export type PathReader = (object: ValueObject) => Value | undefined;

/** Reads a name as a whole, else as a dotted path. */
export function compilePath(path: string): PathReader {
  const names = path.split('.');
  if (names.length === 1) return (object) => fieldOf(object, path);

  return (object) => {
    let value = fieldOf(object, path);
    if (value !== undefined) return value;

    value = object;
    for (const name of names) {
      if (value === undefined || value === null) return value;
      value = isObject(value) ? fieldOf(value, name) : undefined;
    }
    return value;
  };
}

/** One spelling for all the ways to write a path. */
export function normalPath(path: string): string {
  return normalName(path.startsWith('/') ? path.slice(1) : path);
}

/** Sets a key that came from outside, where assigning to `__proto__` would change the prototype instead. */
export function setKey(object: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
