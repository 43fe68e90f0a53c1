import type { Session } from '../../batch/session.js';
import type { RowRun } from '../../engine/row-run.js';
import { forgetErrors } from '../forget-rows.js';
import type { PlannedType } from '../planned-type.js';
import type { Rejection } from '../rejected/rejections.js';
import { RowRecords } from '../row-records.js';
import { Causes } from './causes.js';
import type { LoadStatus } from './load-record.js';

/** A message or a load that has rejected rows. */
export interface RejectedJob {
  readonly key: string;
  readonly count: number;
  readonly load: { readonly status: LoadStatus; readonly source: string; readonly firstStep: string | null } | null;
}

/** One pass over a type's rejected rows. */
export class Recycling {
  loaded = 0;
  rejected = 0;
  skipped = 0;
  readonly causes: Causes;
  private readonly chosen: ReadonlySet<string> | undefined;

  /** @param ids the only rejected rows to run */
  constructor(
    readonly planned: PlannedType,
    ids: readonly string[] | undefined,
    readonly signal: AbortSignal | undefined,
  ) {
    this.causes = new Causes(planned.type);
    this.chosen = ids && new Set(ids);
  }

  isChosen({ id }: Rejection): boolean {
    return this.chosen?.has(id) ?? true;
  }

  /** Replaces what is on record of these rows. One that neither loaded nor logged an error stays as it was rejected. */
  async record(session: Session, key: string, attempt: number, rows: readonly RowRun[]): Promise<void> {
    const { db, type } = this.planned;
    const rowRecords = new RowRecords(db.schema, type);

    for (const row of rows) {
      const ranBefore = row.finished || (row.rejected && type.rejectedRows);
      rowRecords.addRow(key, attempt, row, { ranBefore, passed: true });
    }

    session.liftLimits();
    // A row that is tried every few minutes would otherwise fill the log with one error.
    const failedAgain = rows
      .filter(({ errors }) => errors.length > 0)
      .map(({ rowNumber }) => ({ type: type.name, key, number: rowNumber }));
    await session.checked(
      Promise.all([forgetErrors(session.connection, db.schema, failedAgain), rowRecords.write(session.connection)]),
    );
    await this.planned.review(session, rows);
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
