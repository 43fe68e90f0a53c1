import type { Limits } from '../definition/source-definition.js';
import type { Value, ValueObject } from '../values/value.js';

export interface SourceRow {
  /** From 1. */
  readonly number: number;
  /** The declared fields, by their declared names, each of its type. */
  readonly fields: ValueObject;
  /** The row as received. */
  readonly data: Value;
  /** Why the row is rejected before any step. It names the field, and shows no sensitive value. */
  readonly error: string | undefined;
  /** The first field that the error is about, if any. */
  readonly errorField?: string | undefined;
  /** Why the row may be no data. It is rejected at the first step that could write, unless its flow passes all by. */
  readonly doubt?: string | undefined;
  /** Where the row starts in a file or a text body, if its format has lines. */
  readonly line: number | undefined;
}

export interface DecodedBody {
  /** What `$message.body` reads. */
  readonly body: Value;
  readonly rows: readonly SourceRow[];
}

/** A body or file that cannot be read, or that is past a limit. */
export class UnreadableSource extends Error {
  override readonly name: string = 'UnreadableSource';
}

export function checkBytes(limits: Limits, bytes: number, what: string): void {
  if (bytes <= limits.bodyBytes) return;
  throw new UnreadableSource(`${what} is larger than the limit of ${limits.bodyBytes} bytes (limits.bodyBytes)`);
}

export function checkDepthLimit(limits: Limits, depth: number): void {
  if (depth <= limits.depth) return;
  throw new UnreadableSource(`The data is nested deeper than the limit of ${limits.depth} levels (limits.depth)`);
}

export function checkRows(limits: Limits, rows: number): void {
  if (rows <= limits.rows) return;
  throw new UnreadableSource(`The body has more rows than the limit of ${limits.rows} (limits.rows)`);
}

// A rejected row is typed again with no file around it, so what its reader knew travels in keys of the row itself.

/** Holds a `Spelling`, on a row that JSON's rules would read differently. */
export const SPELLING = '#format';

export type Spelling = 'xml' | 'csv' | 'csv with decimal commas' | 'csv with unclear decimals';

/** Says why the row could not be taken apart. It is rejected for as long as it has this key. */
export const FAULT = '#fault';

/** The cells of a CSV row beyond its header. */
export const EXTRA = '#extra';

/** The text of an XML element that also has attributes or children, or of a line that is not JSON. */
export const RAW_TEXT = '#text';

/** The label of a CSV row that may be a spreadsheet's total. */
export const TOTAL = '#totalRow';

/** Set where some date of the CSV source, such as `12.31.2026`, has the month first though it has points. */
export const MONTH_FIRST = '#monthFirst';

/** Before a `/PATH` that crossed a list, and so holds a value for each element. */
export const SEVERAL = '#several';
