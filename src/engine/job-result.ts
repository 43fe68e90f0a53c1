import type { JobEnd, RowRun } from './row-run.js';

export interface JobResult extends JobEnd {
  /** The row that the reason is about. */
  readonly row: RowRun | undefined;
  /** A row ended the job, rather than the job reaching its end. */
  readonly ended: boolean;
}

const SUCCESS: JobResult = { status: 'success', step: undefined, reason: '', row: undefined, ended: false };

/** The exit status of a job whose rows ran as given. */
export function resultOf(rows: readonly RowRun[]): JobResult {
  const last = rows.at(-1);
  if (last?.jobEnd) return { ...last.jobEnd, row: last, ended: true };

  const row = rows.find(({ errors }) => errors.length > 0);
  const error = row?.errors[0];
  if (!row || !error) return SUCCESS;

  const others = rows.filter(({ errors }) => errors.length > 0).length - 1;
  const which =
    others > 0 ? `Row ${row.rowNumber} and ${others} more were rejected` : `Row ${row.rowNumber} was rejected`;
  return {
    status: 'failed',
    step: error.step,
    code: error.code,
    reason: `${which}: ${error.message}`,
    row,
    ended: false,
  };
}
