import type { Field, FieldShape, SourceDefinition } from '../definition/source-definition.js';
import { isObject } from '../values/kinds.js';
import type { Value } from '../values/value.js';
import { compilePath } from './paths.js';
import { perSource } from './per-source.js';

export function rowIsTop(source: SourceDefinition): boolean {
  return source.root === undefined && source.rows === undefined;
}

/** The `from: /PATH` of every field that reads from outside its row. */
export const topPathsOf = perSource((source) => {
  const paths = rowIsTop(source) ? [] : source.fields.flatMap(topPathsIn);
  return paths.map((path) => ({ path, read: compilePath(path.slice(1)) }));
});

function topPathsIn(field: Field): string[] {
  const own = field.from?.startsWith('/') ? [field.from] : [];
  return [...own, ...fieldsWithin(field.shape).flatMap(topPathsIn)];
}

export function fieldsWithin(shape: FieldShape): readonly Field[] {
  if (shape.kind === 'scalar') return [];
  return shape.kind === 'object' ? shape.fields : fieldsWithin(shape.element);
}

/** Copies what the row reads from the top of the body into it, each value under its `/PATH`. */
export function withTopFields(paths: ReturnType<typeof topPathsOf>, data: Value, top: Value): Value {
  if (paths.length === 0 || !isObject(data) || !isObject(top)) return data;

  const copy: Record<string, Value> = { ...data };
  for (const { path, read } of paths) {
    const value = read(top);
    if (value === undefined) delete copy[path];
    else copy[path] = value;
  }
  return copy;
}
