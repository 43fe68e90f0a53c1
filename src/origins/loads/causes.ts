import type { MessageType } from '../../definition/message-type.js';
import type { RowError, RowRun } from '../../engine/row-run.js';
import { storable } from '../../store/row-records.js';

const MOST_CAUSES = 50;
const MOST_PLACES = 5;

/** One reason for which rows were rejected. */
export interface Cause {
  /** A check, a step or a field. */
  readonly cause: string;
  rows: number;
  /** The first few rows. Those of a format with lines have the line that they start on. */
  readonly first: { readonly row: number; readonly line?: number | undefined }[];
  /** The error of the first. */
  readonly message: string;
  readonly code: string | undefined;
}

/** Sorts rejected rows by cause, in bounded memory. */
export class Causes {
  private readonly byName = new Map<string, Cause>();

  constructor(private readonly type: MessageType) {}

  add(row: RowRun): void {
    const counted = new Set<string>();

    for (const error of row.errors) {
      const named = causeOf(row, error);
      const cause = this.byName.has(named) || this.byName.size < MOST_CAUSES ? named : 'others';
      if (counted.has(cause)) continue;
      counted.add(cause);

      const known = this.byName.get(cause) ?? {
        cause,
        rows: 0,
        first: [],
        message: storable(this.type, row, error.message),
        code: error.code,
      };
      this.byName.set(cause, known);
      if (known.rows++ < MOST_PLACES) known.first.push({ row: row.rowNumber, line: row.input.source.line });
    }
  }

  /** The most frequent first. */
  list(): Cause[] {
    return [...this.byName.values()].sort((a, b) => b.rows - a.rows);
  }
}

function causeOf({ input, errors }: RowRun, error: RowError): string {
  const { check, step, code } = error;
  if (check) return `${code ? 'constraint' : 'check'} ${check.name}`;
  if (step) return `step ${step}${code ? ` (${code})` : ''}`;

  // A row that does not fit its fields logs that first.
  const field = error === errors[0] ? input.source.errorField : undefined;
  return field === undefined ? 'row' : `field ${field}`;
}
