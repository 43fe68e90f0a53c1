import type { SourceDefinition } from '../definition/source-definition.js';
import { isObject, type Value } from '../values/value.js';
import { type Ancestors, withTopFields } from './paths.js';
import { MONTH_FIRST, SPELLING, type Spelling } from './source-row.js';

/** Rows with the same ancestors are one `group`. Groups are numbered from 0. */
export type EmitRow = (data: Value, line: number | undefined, group?: number) => void;

export interface EmittedRow {
  readonly data: Value;
  readonly line: number | undefined;
  readonly group: number;
}

/** What is known only at the end of a source, but bears on all its rows. */
export interface Findings {
  /** The document around the rows. */
  readonly top?: Value;
  /** Those of each group of rows. */
  readonly ancestors?: readonly Ancestors[];
  /** How a CSV source writes its numbers. */
  readonly spelling?: Spelling;
  readonly hasMonthFirst?: boolean;
}

/** Takes text piece by piece and emits each row once it is whole. Throws `UnreadableSource`. */
export interface RowReader {
  write(text: string): void;
  end(): Findings;
  /** Whether a row emitted so far cannot be typed without the findings. */
  readonly needsFindings: boolean;
}

export type RowReaderClass = new (source: SourceDefinition, emit: EmitRow) => RowReader;

/** How much text a reader is given at a time. */
export const PIECE_LENGTH = 64 * 1024;

/** Writes into a row what it needs to know of the rest of its source. */
export function withFindings(source: SourceDefinition, data: Value, group: number, findings: Findings): Value {
  const { ancestors, spelling = 'csv', hasMonthFirst } = findings;
  if (ancestors) return withTopFields(source, data, ancestors[group] ?? []);
  if ((spelling === 'csv' && !hasMonthFirst) || !isObject(data) || data[SPELLING] === undefined) return data;

  return { ...data, [SPELLING]: spelling, ...(hasMonthFirst && { [MONTH_FIRST]: true }) };
}
