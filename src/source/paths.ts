import { looseKeys, normalName } from '../values/json/loose-keys.js';
import { isList, isObject } from '../values/kinds.js';
import type { Value, ValueObject } from '../values/value.js';
import { RAW_TEXT } from './row-notes.js';

/** What a path finds when it crosses a list or a repeated element: the value in each element that has one. */
export class Matches {
  constructor(readonly values: readonly Value[]) {}
}

export type PathReader = (start: Value) => Value | Matches | undefined;

/** One way to go on along a path. A key may itself hold dots, and so take up several parts. */
interface PathStep {
  readonly read: (object: ValueObject) => Value | undefined;
  /** How many parts of the path lie behind after this step. */
  readonly next: number;
}

/** For each part of a dotted path, the steps that start there: the whole rest as one name, then the shortest first. */
export function compileSteps(parts: readonly string[]): readonly (readonly PathStep[])[] {
  return parts.map((_, start) => {
    const ends = parts.slice(start + 1).map((_part, index) => start + index + 1);
    return [parts.length, ...ends].map((next) => ({ read: compileName(parts.slice(start, next).join('.')), next }));
  });
}

export function compilePath(parts: readonly string[]): PathReader {
  const steps = compileSteps(parts);

  function follow(value: Value, depth: number): Value | Matches | undefined {
    const ways = steps[depth];
    if (ways === undefined || value === null) return value;
    if (isList(value)) return new Matches(value.flatMap((element) => valuesOf(follow(element, depth))));
    // An XML element with no attribute or child is held as its bare text.
    if (!isObject(value)) return parts[depth] === RAW_TEXT ? follow(value, depth + 1) : undefined;

    for (const { read, next } of ways) {
      const inner = read(value);
      const found = inner === undefined ? undefined : follow(inner, next);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  return (start) => follow(start, 0);
}

function valuesOf(found: Value | Matches | undefined): readonly Value[] {
  if (found instanceof Matches) return found.values;
  return found === undefined ? [] : [found];
}

function compileName(name: string): PathStep['read'] {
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
