import type { Flow, Request } from './requests.js';
import type { RowRun } from './row-run.js';

/** The uncommitted work of the rows that commit together: one row, or a whole job with `commit: message`. */
export class PendingWork {
  private rows: RowRun[] = [];
  private writes = false;

  join(row: RowRun): void {
    if (this.rows.length === 0) this.rows = [row];
    else this.rows.push(row);
  }

  noteWrite(): void {
    this.writes = true;
  }

  /** The driver throws `ValueError` if a deferred constraint fails, and calls `markCommitted` once none can. */
  commitRequest(closing: boolean): Request {
    return { kind: 'commit', writes: this.writes, closing };
  }

  markCommitted(): void {
    for (const row of this.rows) {
      row.settled = row.trail.length;
      if (row.stage === 'ended') row.stage = 'committed';
    }
    if (this.rows.length > 1) this.rows = this.rows.filter((row) => row.stage === 'running');
    this.writes = false;
  }

  *rollback(): Flow {
    yield { kind: 'rollback', writes: this.writes };

    for (const row of this.rows) undo(row);
    // An ended row whose work was undone never counts as committed.
    this.rows = this.rows.slice(-1);
    this.writes = false;
  }
}

function undo(row: RowRun): void {
  for (const taken of row.trail.slice(row.settled)) {
    if (taken.effect !== 'write' && taken.effect !== 'undone') continue;

    taken.effect = 'undone';
    if (row.steps[taken.step.slot] === taken.state) row.steps[taken.step.slot] = { ...taken.state, rows: [] };
  }
  row.settled = row.trail.length;
}
