import type { Spelling } from '../source-row.js';
import { markShownBy, readsTwoWays } from './respell.js';

const MARK_BETWEEN_DIGITS = /\d[.,]\d/;
const GROUPING_COMMA = /,.*[.,]/;

/** Whether the plain and undeclared cells in a piece of text are worth a look. */
export function mayHoldEvidence(text: string, delimiter: string): boolean {
  if (delimiter === ';') return MARK_BETWEEN_DIGITS.test(text);
  return text.includes(delimiter === ',' ? '"' : ',');
}

/** Gathers what a source's numbers show of its decimal mark, which decides what `1.234` and `1,234` mean. */
export class DecimalEvidence {
  hasTwoWayNumbers = false;

  private hasDecimalCommas = false;
  private hasDecimalPoints = false;
  private hasGroupingCommas = false;
  private hasUndeclaredCommas = false;

  /** Takes a number that JSON would not read the same way. */
  noteSpelled(cell: string): void {
    this.hasTwoWayNumbers ||= readsTwoWays(cell);

    // With decimal commas every row comes here, and only a grouping comma can still change the verdict.
    if (this.hasDecimalCommas && !GROUPING_COMMA.test(cell)) return;

    const mark = markShownBy(cell);
    this.hasDecimalCommas ||= mark === ',';
    this.hasDecimalPoints ||= mark === '.';
    this.hasGroupingCommas ||= mark === '.' && cell.includes(',');
  }

  noteDeclared(cell: string): void {
    this.hasDecimalPoints ||= cell.includes('.') && markShownBy(cell) === '.';
  }

  /** `1,2` in a column of unknown type may be a list, so it casts doubt but proves nothing. */
  noteUndeclared(cell: string): void {
    this.hasUndeclaredCommas ||= cell.includes(',') && markShownBy(cell) === ',';
  }

  spelling(delimiter: string): Spelling {
    if (this.hasDecimalCommas) return this.hasGroupingCommas ? 'csv with unclear decimals' : 'csv with decimal commas';

    // Spreadsheets separate with semicolons where the comma is the decimal mark.
    const isInDoubt = this.hasUndeclaredCommas || (delimiter === ';' && !this.hasDecimalPoints);
    return isInDoubt ? 'csv with unclear decimals' : 'csv';
  }
}
