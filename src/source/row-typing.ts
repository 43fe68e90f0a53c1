import type { Value, ValueObject } from '../values/value.js';
import type { DecimalMark } from './csv/respell-number.js';
import { MONTH_FIRST, type Spelling } from './row-notes.js';

const MAX_PROBLEMS = 5;

/** What is known while one row is being typed. */
export class RowTyping {
  readonly isXml: boolean;
  readonly isCsv: boolean;
  /** That of the CSV source, unless it is unclear. */
  readonly decimalMark: DecimalMark | undefined;

  /** How many of its own declared fields the object typed last had. */
  found = 0;
  problemCount = 0;
  private problems: { place: string; readonly text: string }[] | undefined;

  constructor(
    readonly row: ValueObject,
    spelling: Value | undefined,
  ) {
    this.isXml = spelling === ('xml' satisfies Spelling);
    if (spelling === ('csv' satisfies Spelling)) this.decimalMark = '.';
    else if (spelling === ('csv with decimal commas' satisfies Spelling)) this.decimalMark = ',';
    this.isCsv = this.decimalMark !== undefined || spelling === ('csv with unclear decimals' satisfies Spelling);
  }

  get hasMonthFirst(): boolean {
    return Boolean(this.row[MONTH_FIRST]);
  }

  /** Notes what is wrong with the value at hand, and gives the NULL that stands in for it. */
  reject(text: string): null {
    this.problems ??= [];
    if (this.problemCount++ < MAX_PROBLEMS) this.problems.push({ place: '', text });
    return null;
  }

  /** Problems learn their place on the way out, so that a good row never builds a path. */
  placeSince(problemCount: number, step: string): void {
    for (const problem of this.problems?.slice(problemCount) ?? []) problem.place = step + problem.place;
  }

  /** The first field that does not fit, without the index of any list. */
  get firstField(): string | undefined {
    return this.problems?.[0]?.place.slice(1).split('[', 1)[0];
  }

  error(): string | undefined {
    if (this.problems === undefined) return undefined;

    const texts = this.problems.map(({ place, text }) => `Field "${place.slice(1)}"${text.replace(/\.$/, '')}`);
    if (this.problemCount > MAX_PROBLEMS) texts.push(`and ${this.problemCount - MAX_PROBLEMS} more`);
    return texts.join('; ');
  }
}
