import { isObject } from '../values/kinds.js';
import { looseKeys, normalName } from '../values/loose-keys.js';
import type { Value, ValueObject } from '../values/value.js';

export type PathReader = (object: ValueObject) => Value | undefined;

/** Reads a name as a whole, else as a dotted path. */
export function compilePath(path: string): PathReader {
  const readWhole = compileName(path);
  if (!path.includes('.')) return readWhole;

  const steps = path.split('.').map(compileName);
  return (object) => {
    let value = readWhole(object);
    if (value !== undefined) return value;

    value = object;
    for (const read of steps) {
      if (value === undefined || value === null) return value;
      value = isObject(value) ? read(value) : undefined;
    }
    return value;
  };
}

function compileName(name: string): PathReader {
  const wanted = normalName(name);

  return (object) => {
    if (Object.hasOwn(object, name)) return object[name];

    // Of several loose matches the least wins, not the first: jsonb reorders the keys of a rejected row.
    let match: string | undefined;
    for (const key of looseKeys(object, wanted)) if (match === undefined || key < match) match = key;
    return match === undefined ? undefined : object[match];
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
