import type { SourceDefinition } from '../definition/source-definition.js';
import { memoizeByObject } from '../util/memoize.js';
import { isList, isObject, type Value } from '../values/value.js';
import { type Ancestors, compileSteps, rowIsTop, rowsPathOf, withTopFields } from './paths.js';
import { UnreadableSource } from './source-row.js';

const stepsOf = memoizeByObject((source: SourceDefinition) => compileSteps(rowsPathOf(source)));

/** The data of a document's rows. In a list of documents, `root` and `rows` apply to each. */
export function selectRows(source: SourceDefinition, document: Value): readonly Value[] {
  if (document === null) return noRows(source, 'The body is null');
  if (rowIsTop(source)) return isList(document) ? document : [document];

  return (isList(document) ? document : [document]).flatMap((top) => rowsInElement(source, top, 0));
}

/** The rows in one element of a list that lies `depth` parts along the rows' path. At its end, the element is the row. */
export function rowsInElement(source: SourceDefinition, element: Value, depth: number, outer: Ancestors = []): Value[] {
  const ancestors = [...outer];
  ancestors[depth] = element;
  ancestors.length = stepsOf(source).length + 1;

  if (depth === ancestors.length - 1) return [withTopFields(source, element, ancestors)];
  return rowsBelow(source, element, depth, ancestors);
}

function rowsBelow(source: SourceDefinition, value: Value, depth: number, ancestors: Ancestors): Value[] {
  const steps = stepsOf(source);

  for (const { read, next } of steps[depth] ?? []) {
    const inner = isObject(value) ? read(value) : undefined;
    if (inner === undefined) continue;
    if (inner === null) return noRows(source, `"${source[settingAt(source, depth)]}" is null`);

    if (isList(inner)) return inner.flatMap((element) => rowsInElement(source, element, next, ancestors));
    if (next === steps.length) return [withTopFields(source, inner, ancestors)];
    return rowsBelow(source, inner, next, ancestors);
  }

  const setting = settingAt(source, depth);
  throw new UnreadableSource(`There is no "${source[setting]}" to read (source.${setting})`);
}

function settingAt({ root }: SourceDefinition, depth: number): 'root' | 'rows' {
  return depth < (root?.split('.').length ?? 0) ? 'root' : 'rows';
}

export function noRows(source: SourceDefinition, cause: string): [] {
  if (source.empty === 'ignore') return [];

  const advice = source.isOfWorkflow
    ? 'To start a run with no values, send {}'
    : 'To accept that, set source.empty: ignore';
  throw new UnreadableSource(`${cause}. ${advice}`);
}
