import type { Value, ValueObject } from '../values/value.js';

export interface SourceRow {
  /** What its scripts gave in runs that did not count, by their parameters. It is dropped once a run does. */
  callResults?: Map<string, Promise<Value>> | undefined;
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
