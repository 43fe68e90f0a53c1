import type { SourceDefinition } from '../definition/source-definition.js';
import { isObject } from '../values/kinds.js';
import type { Value } from '../values/value.js';
import { MONTH_FIRST, SPELLING } from './row-notes.js';
import type { Findings } from './row-reader.js';
import { withTopFields } from './top-fields.js';

/** Writes into a row what it needs to know of the rest of its source. */
export function withFindings(source: SourceDefinition, data: Value, group: number, findings: Findings): Value {
  const { ancestors, spelling = 'csv', hasMonthFirst } = findings;
  if (ancestors) return withTopFields(source, data, ancestors[group] ?? []);
  if ((spelling === 'csv' && !hasMonthFirst) || !isObject(data) || data[SPELLING] === undefined) return data;

  return { ...data, [SPELLING]: spelling, ...(hasMonthFirst && { [MONTH_FIRST]: true }) };
}
