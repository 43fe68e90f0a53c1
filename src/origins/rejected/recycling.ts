import type { RowRun } from '../../engine/row-run.js';
import type { Session } from '../../executor/session.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import { forgetErrors, type RowPlace } from '../../store/forget-rows.js';
import type { Rejection } from '../../store/rejections/rejections.js';
import { RowRecords } from '../../store/row-records.js';
import { Causes } from '../loads/causes.js';

/** The rows of a job that have run again. */
export interface RecycledJob {
  readonly key: string;
  readonly attempt: number;
  readonly rows: readonly RowRun[];
}

/** One pass over a type's rejected rows. */
export class Recycling {
  loaded = 0;
  rejected = 0;
  skipped = 0;
  readonly obstacles = new Set<string>();
  readonly causes: Causes;
  private readonly chosen: ReadonlySet<string> | undefined;

  /** @param ids the only rejected rows to run */
  constructor(
    readonly pipeline: Pipeline,
    ids: readonly string[] | undefined,
    readonly signal: AbortSignal | undefined,
  ) {
    this.causes = new Causes(pipeline.type);
    this.chosen = ids && new Set(ids);
  }

  isChosen({ id }: Rejection): boolean {
    return this.chosen?.has(id) ?? true;
  }

  /** Replaces what is on record of these rows. One that neither loaded nor logged an error stays as it was rejected. */
  async record(session: Session, jobs: readonly RecycledJob[]): Promise<void> {
    const { type } = this.pipeline;
    const rowRecords = new RowRecords(type);
    // A row that is tried every few minutes would otherwise fill the log with one error.
    const failedAgain: RowPlace[] = [];

    for (const { key, attempt, rows } of jobs) {
      for (const row of rows) {
        const ranBefore = row.finished || (row.rejected && type.rejectedRows);
        rowRecords.addRow(key, attempt, row, { ranBefore, passed: true });
        if (row.errors.length > 0) failedAgain.push({ type: type.name, key, number: row.rowNumber });
      }
    }

    await Promise.all([forgetErrors(session.connection, failedAgain), rowRecords.write(session.connection)]);
  }

  skip(count: number, obstacle: string): void {
    this.skipped += count;
    if (count > 0) this.obstacles.add(obstacle);
  }

  /** Call it once the rows have committed. */
  count(rows: readonly RowRun[]): void {
    for (const row of rows) {
      if (row.finished) this.loaded++;
      else if (row.errors.length > 0 || row.jobEnd) this.rejected++;
      this.causes.add(row);
    }
  }
}
