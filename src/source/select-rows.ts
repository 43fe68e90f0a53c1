import type { SourceDefinition } from '../definition/source-definition.js';
import { isList, isObject } from '../values/kinds.js';
import type { Value } from '../values/value.js';
import { compilePath } from './paths.js';
import { perSource } from './per-source.js';
import { UnreadableSource } from './source-row.js';
import { rowIsTop, topPathsOf, withTopFields } from './top-fields.js';

const stepsOf = perSource((source) =>
  (['root', 'rows'] as const).flatMap((setting) => {
    const path = source[setting];
    return path === undefined ? [] : [{ setting, path, read: compilePath(path) }];
  }),
);

/** The path from the top of a document to its rows; empty if the document is the row. */
export function rowsPathOf(source: SourceDefinition): string {
  return stepsOf(source)
    .map((step) => step.path)
    .join('.');
}

/** The data of a document's rows. In a list of documents, `root` and `rows` apply to each. */
export function selectRows(source: SourceDefinition, document: Value): readonly Value[] {
  if (document === null) return noRows(source, 'The body is null');
  if (rowIsTop(source)) return isList(document) ? document : [document];

  return isList(document) ? document.flatMap((item) => nestedRows(source, item)) : nestedRows(source, document);
}

export function nestedRows(source: SourceDefinition, top: Value): readonly Value[] {
  let value = top;
  for (const { setting, path, read } of stepsOf(source)) {
    const inner = isObject(value) ? read(value) : undefined;
    if (inner === undefined) throw new UnreadableSource(`There is no "${path}" to read (source.${setting})`);
    if (inner === null) return noRows(source, `"${path}" is null`);
    value = inner;
  }

  const paths = topPathsOf(source);
  return (isList(value) ? value : [value]).map((data) => withTopFields(paths, data, top));
}

export function noRows(source: SourceDefinition, cause: string): [] {
  if (source.empty === 'ignore') return [];

  const advice = source.isOfWorkflow
    ? 'To start a run with no values, send {}'
    : 'To accept that, set source.empty: ignore';
  throw new UnreadableSource(`${cause}. ${advice}`);
}
