import { createHash, type Hash } from 'node:crypto';
import type { RowInput } from '../../engine/row-run.js';
import { UsageError } from '../../errors/usage-error.js';
import { TOTAL } from '../../source/row-notes.js';
import type { SourceRow } from '../../source/source-row.js';
import type { ValueObject } from '../../values/value.js';

/** Stands for the rows of a file so far, so that a load goes on only with the file that it began with. */
export class Fingerprint {
  constructor(private readonly hash: Hash = createHash('sha256')) {}

  get digest(): string {
    return this.hash.copy().digest('base64url');
  }

  with(inputs: readonly RowInput[]): Fingerprint {
    if (inputs.length === 0) return this;

    const list = JSON.stringify(inputs.map(({ source }) => contentOf(source)));
    // Without the brackets, it does not matter where one part ends and the next begins.
    return new Fingerprint(this.hash.copy().update(list.slice(1, -1)).update(','));
  }
}

/** A row is the same row once `source.csv.totalRow` has settled what it is. */
function contentOf({ data, doubt }: SourceRow): unknown {
  return doubt === undefined ? data : { ...(data as ValueObject), [TOTAL]: undefined };
}

export class OtherFile extends UsageError {
  constructor(reached: number) {
    super(`This id belongs to a load of ${reached} rows that differ from this file's. Give each file its own id.`);
  }
}
