import Papa from 'papaparse';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { countLineBreaks } from '../../values/line-breaks.js';
import type { ValueObject } from '../../values/value.js';
import { type EmitRow, type Findings, PIECE_LENGTH, type RowReader } from '../row-reader.js';
import { TOTAL, UnreadableSource } from '../source-row.js';
import { CsvColumns, columnNameOf } from './columns.js';
import { mayHoldEvidence } from './decimal-evidence.js';
import { findLayout, type Layout } from './layout.js';

export class CsvReader implements RowReader {
  private unparsed = '';
  /** The first wait is for enough text to find the header in. */
  private parseAtLength = PIECE_LENGTH;
  private line = 1;
  private layout: Layout | undefined;
  private columns: CsvColumns | undefined;
  private hasRows = false;
  /** A row that reads as a total, until it is known whether another follows it. */
  private held: { readonly data: ValueObject; readonly line: number; readonly label: string } | undefined;

  constructor(
    private readonly source: SourceDefinition,
    private readonly emit: EmitRow,
  ) {
    if (source.csv.header === false) this.columns = new CsvColumns(source, source.fields.map(columnNameOf), 0);
  }

  get needsFindings(): boolean {
    if (this.columns?.hasTwoWayDates) return true;
    return this.source.csv.decimal === undefined && this.columns?.evidence.hasTwoWayNumbers === true;
  }

  write(text: string): void {
    this.unparsed += text;
    if (this.unparsed.length > this.parseAtLength) this.parse(false);
  }

  end(): Findings {
    this.parse(true);
    if (this.unparsed !== '') throw this.badQuote('opens a quote that is never closed');

    this.release(true);

    if (this.columns === undefined || this.layout === undefined) return {};
    return {
      spelling: this.columns.evidence.spelling(this.layout.delimiter),
      hasMonthFirst: this.columns.hasMonthFirst,
    };
  }

  private parse(isLast: boolean): void {
    const { delimiter, lineBreak } = this.layout ?? this.skipTitle();
    // A piece that ends in a quote and a CR would look like a quoting mistake.
    const text = isLast ? this.unparsed + lineBreak : this.unparsed.trimEnd();

    // The core parser is what papaparse's own streams call: it leaves an unfinished last row for the next piece.
    const parser = new Papa.Parser({ delimiter, newline: lineBreak });
    const { data, errors, meta }: Papa.ParseResult<string[]> = parser.parse(text, 0, true);
    const mayBreakLines = text.includes('"');
    const seeksEvidence = this.source.csv.decimal === undefined && mayHoldEvidence(text, delimiter);

    for (const cells of data.slice(0, errors[0]?.row)) {
      if (seeksEvidence) this.columns?.seekEvidence(cells);
      this.takeRow(cells);
      this.line++;
      if (mayBreakLines) for (const cell of cells) this.line += countLineBreaks(cell, lineBreak);
    }

    if (errors.length > 0) throw this.badQuote('has text after a closing quote');

    // An unfinished row is parsed again from its start, so wait until it has doubled.
    this.unparsed = this.unparsed.slice(meta.cursor);
    this.parseAtLength = Math.min(2 * this.unparsed.length, this.source.limits.bodyBytes);
  }

  private skipTitle(): Layout {
    this.layout = findLayout(this.source, this.unparsed);
    this.unparsed = this.unparsed.slice(this.layout.start);
    this.line = this.layout.firstLine;
    return this.layout;
  }

  private takeRow(cells: string[]): void {
    const last = cells[cells.length - 1];
    if (last?.endsWith('\r')) cells[cells.length - 1] = last.slice(0, -1);
    if (cells.every(isBlank)) return;

    if (this.columns === undefined) this.columns = new CsvColumns(this.source, cells, this.line);
    else this.emitOrHold(cells, this.columns.rowOf(cells, this.line));
  }

  private emitOrHold(cells: readonly string[], data: ValueObject): void {
    this.release(false);

    const label = this.hasRows && this.source.csv.totalRow !== 'data' ? totalLabelOf(cells) : undefined;
    this.held = label === undefined ? undefined : { data, line: this.line, label };
    this.hasRows = true;
    if (!this.held) this.emit(data, this.line);
  }

  private release(isLast: boolean): void {
    if (this.held === undefined) return;

    const { data, line, label } = this.held;
    if (!isLast && !isSubtotal(label)) this.emit(data, line);
    else if (this.source.csv.totalRow !== 'skip') this.emit({ ...data, [TOTAL]: label }, line);
  }

  /** After a stray quote there is no telling where rows begin, so it stops the whole source. */
  private badQuote(fault: string): UnreadableSource {
    return new UnreadableSource(
      `The row on line ${this.line} ${fault}. Write a quote inside a quoted value twice (""), or set source.csv.delimiter`,
    );
  }
}

function isBlank(cell: string): boolean {
  return cell.trim() === '';
}

const LABEL =
  /^(?:(?:grand )?total(?:s|e|es| général| general| geral)?|totaal|sum|summa|summe|somme|suma|gesamt(?:summe|ergebnis)?|итого|合計|合计|总计)\s*:?$/iu;
const SUBTOTAL_LABEL = /^(?:sub[- ]?total|subtotaal|sous-total|zwischensumme|小計|小计)\s*:?$/iu;
const AMOUNT = /^[-−+(\p{Sc}\s]*\d[\d.,'’\s]*[-%)\p{Sc}]?$/u;

/** The label of a row that reads as a spreadsheet's total: a word such as "Total", and after it nothing but amounts. */
function totalLabelOf(cells: readonly string[]): string | undefined {
  const first = cells.findIndex((cell) => cell.trim() !== '');
  const label = cells[first]?.trim() ?? '';
  if (!LABEL.test(label) && !isSubtotal(label)) return undefined;

  const rest = cells.slice(first + 1).flatMap((cell) => cell.trim() || []);
  return rest.length > 0 && rest.every((cell) => AMOUNT.test(cell)) ? label : undefined;
}

/** Unlike "Total", which may be a name, such a label is suspect in any row and not only in the last. */
function isSubtotal(label: string): boolean {
  return SUBTOTAL_LABEL.test(label);
}
