import type { Field, SourceDefinition } from '../../definition/source-definition.js';
import type { Value, ValueObject } from '../../values/value.js';
import { normalPath, rowIsTop, setKey } from '../paths.js';
import { EXTRA, FAULT, SPELLING, type Spelling, UnreadableSource } from '../source-row.js';
import { DecimalEvidence } from './decimal-evidence.js';
import { REJECTED_ID, withoutGuard } from './export-format.js';
import { orderOfPointedDate, respellerOf } from './respell.js';

/** As in a spreadsheet. */
const MAX_COLUMNS = 16_384;

/** A column whose cells may need more than JSON's rules. */
interface TypedColumn {
  readonly index: number;
  readonly plain: RegExp | undefined;
  readonly isNumber: boolean;
  /** A date or a timestamp with no `format`. */
  readonly isDate: boolean;
}

/** Turns the cells under one header into rows, and watches how their numbers and dates are written. */
export class CsvColumns {
  readonly evidence = new DecimalEvidence();
  /** Like `04.03.2026`, which has the day first unless the source also has one like `12.31.2026`. */
  hasTwoWayDates = false;
  hasMonthFirst = false;

  private readonly keys: string[];
  private readonly typed: TypedColumn[] = [];
  private readonly undeclared: number[];
  /** Unnamed columns at the end of the header need no cells. */
  private readonly minWidth: number;
  /** Takes from each cell what the header shows to be no part of the value. */
  private readonly strip: ((cell: string) => string) | undefined;

  constructor(
    private readonly source: SourceDefinition,
    header: readonly string[],
    line: number,
  ) {
    if (header.length > MAX_COLUMNS) {
      throw new UnreadableSource(`The header on line ${line} has more columns than the limit of ${MAX_COLUMNS}`);
    }

    const isExport = header.includes(REJECTED_ID);
    const names = header.map((name) => (isExport ? withoutGuard(name) : name).trim());
    const seen = new Set<string>();

    const isSpaced = header.length > 1 && header.slice(1).every((name) => name.startsWith(' '));
    this.strip = isExport ? withoutGuard : isSpaced ? withoutLeadingSpace : undefined;
    this.minWidth = names.findLastIndex((name) => name !== '') + 1;
    this.keys = names.map((name, index) => {
      const isUsable = name !== '' && !seen.has(name);
      seen.add(name);
      return isUsable ? name : `#${index + 1}`;
    });

    const declared = new Set<number>();
    for (const field of source.fields) {
      const index = indexOfField(field, names, line);
      if (index === -1) continue;

      // A table has no top: what other formats read from there is a column like the rest.
      if (field.from?.startsWith('/') && !rowIsTop(source)) this.keys[index] = field.from;
      this.typed.push(...this.typedColumn(field, index));
      declared.add(index);
    }
    this.undeclared = [...names.keys()].filter((index) => !declared.has(index));
  }

  rowOf(received: readonly string[], line: number): ValueObject {
    const cells = this.strip ? received.map(this.strip) : received;
    const row: Record<string, Value> = {};
    for (let index = 0; index < Math.min(cells.length, this.keys.length); index++) {
      const cell = cells[index] as string;
      if (cell !== '' || index < this.minWidth) setKey(row, this.keys[index] as string, cell || null);
    }

    if (this.isRagged(cells)) {
      if (cells.length > this.keys.length) row[EXTRA] = cells.slice(this.keys.length);
      row[FAULT] = this.ragged(cells, line);
      row[SPELLING] = 'csv' satisfies Spelling;
      return row;
    }

    for (const { index, plain, isNumber, isDate } of this.typed) {
      const cell = cells[index];
      if (!cell || plain?.test(cell)) continue;

      row[SPELLING] = 'csv' satisfies Spelling;
      if (isNumber) this.evidence.noteSpelled(cell);
      if (isDate) this.noteDate(cell);
    }
    return row;
  }

  /** Looks for the decimal mark in the cells that `rowOf` passes over. */
  seekEvidence(cells: readonly string[]): void {
    if (this.isRagged(cells)) return;

    for (const index of this.undeclared) this.evidence.noteUndeclared(cells[index] ?? '');
    for (const { index, isNumber } of this.typed) if (isNumber) this.evidence.noteDeclared(cells[index] ?? '');
  }

  private noteDate(cell: string): void {
    const order = orderOfPointedDate(cell);
    this.hasTwoWayDates ||= order === 'either';
    this.hasMonthFirst ||= order === 'monthFirst';
  }

  private isRagged(cells: readonly string[]): boolean {
    return cells.length < this.minWidth || cells.length > this.keys.length;
  }

  private typedColumn({ shape }: Field, index: number): TypedColumn[] {
    if (shape.kind === 'scalar' && shape.type === 'text') return [];
    if (shape.kind !== 'scalar') return [{ index, plain: undefined, isNumber: false, isDate: false }];

    const isNumber = shape.type === 'integer' || shape.type === 'decimal';
    const isDate = (shape.type === 'date' || shape.type === 'timestamp') && shape.format === undefined;
    return [{ index, plain: respellerOf(shape, this.source.csv)?.plain, isNumber, isDate }];
  }

  private ragged(cells: readonly string[], line: number): string {
    const width = cells.length;
    const expected = `${this.source.csv.header === false ? 'the type declares' : 'the header has'} ${this.minWidth}`;
    const advice = width > this.minWidth ? 'Put a value that holds the separator in quotes' : 'Add the missing cells';
    const fault = `Line ${line} has ${width} ${width === 1 ? 'cell' : 'cells'}, but ${expected}. ${advice}, or set source.csv.delimiter`;

    // An empty extra cell cannot be dropped: `Smith, J,` is also a shifted row whose last value is empty.
    const endsInSeparator = width === this.keys.length + 1 && cells.at(-1) === '' && this.source.csv.header !== false;
    return endsInSeparator ? `${fault}. If every row ends with a separator, end the header with one too` : fault;
  }
}

export function columnNameOf(field: Field): string {
  return (field.from ?? field.name).replace(/^\//, '');
}

/** The parser sees no quote that stands behind a space. */
function withoutLeadingSpace(cell: string): string {
  return /^ +".*"$/.test(cell) ? cell.trim().slice(1, -1).replaceAll('""', '"') : cell.trimStart();
}

function indexOfField(field: Field, names: readonly string[], line: number): number {
  const wanted = columnNameOf(field);
  const matches = names.includes(wanted)
    ? (name: string) => name === wanted
    : (name: string) => normalPath(name) === normalPath(wanted);

  const first = names.findIndex(matches);
  const last = names.findLastIndex(matches);
  if (first === last) return first;

  throw new UnreadableSource(
    `Columns ${first + 1} and ${last + 1} of the header on line ${line} could both be the field "${field.name}". ` +
      'Rename one, or give its exact name with "from"',
  );
}
