import { setImmediate } from 'node:timers/promises';
import { objecting } from '../../checks/flow-checks.js';
import type { RowInput } from '../../engine/row-run.js';
import { classify } from '../../postgres/error-class.js';
import { AfterRowRefused } from './source-table.js';

const FIRST_ROWS = 100;
export const MOST_ROWS = 1000;
/** A part holds its turns for about this long at most. */
const TIME_BUDGET_MS = 1000;
/** Past 64 savepoints, a transaction slows the whole server. */
const MOST_SAVEPOINTS = 56;

export interface PartResult {
  /** How many of the rows it has dealt with. */
  readonly taken: number;
  readonly savepoints: number;
  /** No more rows are to run. */
  readonly stops: boolean;
}

/** Runs some rows in a transaction of their own. `carefully` is as for `drive`. */
export type RunPart = (inputs: readonly RowInput[], carefully: boolean) => Promise<PartResult>;

/** Holds the next rows of a source, and reads on while Postgres works. */
class ReadAhead {
  readonly rows: RowInput[] = [];
  private ended = false;
  private failure: { readonly error: unknown } | undefined;

  constructor(private readonly source: AsyncIterator<RowInput[]>) {}

  /** Never rejects: the rows before a fault still run. */
  async fill(count: number): Promise<void> {
    try {
      while (!this.ended && this.rows.length < count) {
        const next = await this.source.next();
        if (next.done) this.ended = true;
        else for (const row of next.value) this.rows.push(row);
      }
    } catch (error) {
      this.ended = true;
      this.failure = { error };
    }
  }

  rethrow(): void {
    if (this.failure) throw this.failure.error;
  }
}

/** Takes rows through `runPart` in order, as many at a time as suit a transaction. False if a part stopped that. */
export async function inParts(source: AsyncIterable<RowInput[]>, most: number, runPart: RunPart): Promise<boolean> {
  const iterator = source[Symbol.asyncIterator]();
  const ahead = new ReadAhead(iterator);
  const { rows } = ahead;
  let size = Math.min(FIRST_ROWS, most);
  let carefully = false;

  try {
    for (await ahead.fill(size); rows.length > 0; await ahead.fill(size)) {
      const part = rows.slice(0, size);
      const startedAt = performance.now();
      // Reading would otherwise come first, and keep Postgres waiting for this part.
      const reading = setImmediate(2 * size).then((count) => ahead.fill(count));

      try {
        const { taken, savepoints, stops } = await runPart(part, carefully);
        if (stops) return false;

        rows.splice(0, taken);
        const strain = Math.max((performance.now() - startedAt) / TIME_BUDGET_MS, savepoints / MOST_SAVEPOINTS, 0.5);
        size = Math.min(Math.ceil(size / strain), most);
        carefully = false;
      } catch (error) {
        // Either is the fault of one row, which halving the part will find.
        const isRefusal = error instanceof AfterRowRefused;
        if (!isRefusal && (carefully || classify(error) !== 'timeout')) throw error;

        if (part.length > 1) size = part.length >> 1;
        else if (isRefusal) rows[0] = objecting(part[0] as RowInput, { message: error.message, code: error.code });
        else carefully = true;
      } finally {
        await reading;
      }
    }
  } finally {
    await iterator.return?.();
  }

  ahead.rethrow();
  return true;
}
