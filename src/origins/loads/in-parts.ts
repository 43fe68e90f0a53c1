import { setImmediate } from 'node:timers/promises';
import type { RowInput } from '../../engine/row-run.js';
import type { Fault } from '../../pipeline/fault-policy.js';
import type { Origin } from '../../pipeline/origin.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import { AfterRowRefused } from './source-table.js';

const FIRST_ROWS = 100;
const MOST_ROWS = 2000;
/** A part holds its locks for about this long at most. */
const TIME_BUDGET_MS = 1000;

/** Holds the next rows of a source, and reads on while Postgres works. */
class PrefetchBuffer {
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

/** Takes the rows of a source through the pipeline, some at a time, for as long as the origin goes on. */
export async function inParts(
  pipeline: Pipeline,
  source: AsyncIterable<RowInput[]>,
  origin: Pick<Origin<RowInput>, 'open' | 'choose'> & { goesOn(): boolean },
): Promise<void> {
  const iterator = source[Symbol.asyncIterator]();
  const ahead = new PrefetchBuffer(iterator);
  const tenantOf = (input: RowInput) => pipeline.tenantOf(input);
  let size = FIRST_ROWS;

  try {
    for (await ahead.fill(size); ahead.rows.length > 0; await ahead.fill(size)) {
      const startedAt = performance.now();
      // Reading would otherwise come first, and keep Postgres waiting for this part.
      const reading = setImmediate(size).then((count) => ahead.fill(count));

      await pipeline
        .run({ ...origin, itemsAre: 'rows', tenantOf, rowsOf, faultOf }, ahead.rows.splice(0, size))
        .finally(() => reading);
      if (!origin.goesOn()) return;

      const strain = Math.max((performance.now() - startedAt) / TIME_BUDGET_MS, 0.5);
      size = Math.min(Math.ceil(size / strain), MOST_ROWS);
    }
  } finally {
    await iterator.return?.();
  }
  ahead.rethrow();
}

function rowsOf({ source }: RowInput): RowInput['source'][] {
  return [source];
}

function faultOf(error: unknown): Fault | undefined {
  return error instanceof AfterRowRefused ? { status: 'rejected', reason: error.message, code: error.code } : undefined;
}
