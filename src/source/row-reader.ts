import type { SourceDefinition } from '../definition/source-definition.js';
import type { Value } from '../values/value.js';
import type { Spelling } from './row-notes.js';

export type EmitRow = (data: Value, line: number | undefined) => void;

/** What is known only at the end of a source, but bears on all its rows. */
export interface Findings {
  /** The document around the rows. */
  readonly top?: Value;
  /** How a CSV source writes its numbers. */
  readonly spelling?: Spelling;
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
