import type { SourceDefinition } from '../definition/source-definition.js';
import { isObject } from '../values/kinds.js';
import type { Value } from '../values/value.js';
import { SPELLING } from './row-notes.js';
import type { Findings } from './row-reader.js';
import { topPathsOf, withTopFields } from './top-fields.js';

/** Writes into a row what it needs to know of the rest of its source. */
export function withFindings(source: SourceDefinition, data: Value, { top, spelling = 'csv' }: Findings): Value {
  if (top !== undefined) return withTopFields(topPathsOf(source), data, top);
  if (spelling === 'csv' || !isObject(data) || data[SPELLING] === undefined) return data;

  return { ...data, [SPELLING]: spelling };
}
