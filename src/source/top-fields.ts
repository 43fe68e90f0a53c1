import type { Field, FieldShape, SourceDefinition } from '../definition/source-definition.js';
import { memoizeByObject } from '../util/memoize.js';
import { isObject } from '../values/kinds.js';
import type { Value } from '../values/value.js';
import { compilePath, Matches, normalPath } from './paths.js';
import { SEVERAL } from './row-notes.js';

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

export function fieldsWithin(shape: FieldShape): readonly Field[] {
  if (shape.kind === 'scalar') return [];
  return shape.kind === 'object' ? shape.fields : fieldsWithin(shape.element);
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
