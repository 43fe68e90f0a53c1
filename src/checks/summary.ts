import type { Check } from '../definition/check.js';
import type { Violation } from '../engine/row-run.js';
import type { CheckCount } from '../store/check-runs.js';
import { describeCheck } from './describe.js';

/** Counts the rows that break each check, and each constraint that Postgres enforced. */
export class Summary {
  readonly counts: CheckCount[];

  /** @param table the one that is checked; with none, a line names the table that its check refers to */
  constructor(checks: readonly Check[], table?: string) {
    this.counts = checks.map((check) => ({
      name: check.name,
      kind: check.kind,
      table: table ?? (check.kind === 'references' ? check.table.name : null),
      message: describeCheck(check),
      errors: 0,
    }));
  }

  /** @param errors those of one row */
  add(errors: readonly Violation[]): void {
    const broken = new Set<CheckCount>();
    for (const { check } of errors) if (check) broken.add(this.countOf(check));
    for (const count of broken) count.errors++;
  }

  /** Takes in what an earlier part of the same run counted. */
  merge(counts: readonly CheckCount[]): void {
    for (const count of counts) this.countOf(count).errors += count.errors;
  }

  private countOf({ name, kind, table = null }: { name: string; kind: string; table?: string | null }): CheckCount {
    const known = this.counts.find((count) => count.name === name && count.kind === kind);
    if (known) return known;

    const count = { name, kind, table, message: 'A constraint that Postgres enforces', errors: 0 };
    this.counts.push(count);
    return count;
  }
}
