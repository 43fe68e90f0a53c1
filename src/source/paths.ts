import { type Field, fieldsWithin, type SourceDefinition } from '../definition/source-definition.js';
import { memoizeByObject } from '../util/memoize.js';
import { looseKeys, normalName } from '../values/json/loose-keys.js';
import { isList, isObject, type Value, type ValueObject } from '../values/value.js';
import { RAW_TEXT, SEVERAL } from './source-row.js';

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

/** Reads one key, by its exact name or else a loose match. */
export function compileName(name: string): PathStep['read'] {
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

/**
 * What lies on the way to one row, by how many parts of the rows' path lead there: the top of the body first, the row
 * last. For `rows: Stmt.Ntry`, the second is the one `Stmt` that holds this `Ntry`. Entries may be missing.
 */
export type Ancestors = readonly (Value | undefined)[];

export function rowIsTop(source: SourceDefinition): boolean {
  return source.root === undefined && source.rows === undefined;
}

/** The parts of the path from the top of a document to its rows; none if the document is the row. */
export function rowsPathOf({ root, rows }: SourceDefinition): string[] {
  return [root, rows].flatMap((path) => path?.split('.') ?? []);
}

/** The `from: /PATH` of every field that reads from outside its row. */
export const topPathsOf = memoizeByObject((source: SourceDefinition) => {
  const rowsPath = rowsPathOf(source).map(normalPath);

  return (rowIsTop(source) ? [] : source.fields.flatMap(topPathsIn)).map((path) => {
    const parts = path.slice(1).split('.');
    const parting = parts.findIndex((part, index) => normalPath(part) !== rowsPath[index]);
    const namesAllRows = parting === -1 && parts.length === rowsPath.length;
    // The deepest ancestor that the path leads through.
    const depth = parting === -1 ? parts.length - Number(namesAllRows) : parting;
    const readers = Array.from({ length: depth + 1 }, (_, start) => compilePath(parts.slice(start)));
    return { path, depth, namesAllRows, readers };
  });
});

function topPathsIn(field: Field): string[] {
  const own = field.from?.startsWith('/') ? [field.from] : [];
  return [...own, ...fieldsWithin(field.shape).flatMap(topPathsIn)];
}

/**
 * Copies what the row reads from outside itself into it, each value under its `/PATH`. A path that these ancestors do
 * not reach is left alone: a streaming reader learns the inner ones with the row, and the outer ones at the end.
 */
export function withTopFields(source: SourceDefinition, data: Value, ancestors: Ancestors): Value {
  const paths = topPathsOf(source);
  if (paths.length === 0 || !isObject(data)) return data;

  const copy: Record<string, Value> = { ...data };
  for (const { path, depth, readers } of paths) {
    const start = ancestors.findLastIndex((ancestor, index) => index <= depth && ancestor !== undefined);
    if (start === -1 || depth >= ancestors.length) continue;

    const found = readers[start]?.(ancestors[start] as Value);
    if (found === undefined) delete copy[path];
    else copy[path] = found instanceof Matches ? found.values : found;
    if (found instanceof Matches) copy[SEVERAL + path] = true;
  }
  return copy;
}
