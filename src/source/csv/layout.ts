import Papa from 'papaparse';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { normalPath } from '../paths.js';
import { UnreadableSource } from '../source-row.js';
import { typeRow } from '../type-row.js';
import { CsvColumns, columnNameOf } from './columns.js';

export interface Layout {
  readonly delimiter: string;
  readonly lineBreak: '\n' | '\r';
  /** The line of the header, or 1 if there is none. What is above it is a title. */
  readonly firstLine: number;
  /** Where that line starts in the text. */
  readonly start: number;
}

const MAX_HEADER_LINE = 50;

/** Finds the header in the start of a text: the first line, and the delimiter, that give the most declared fields. */
export function findLayout(source: SourceDefinition, text: string): Layout {
  const { header, delimiter } = source.csv;
  // CRLF is read as LF and a CR to drop, so that a file may mix the two.
  const lineBreak = Papa.parse(text, { preview: 1, delimiter: ',' }).meta.linebreak === '\r' ? '\r' : '\n';

  if (header === false) {
    return {
      delimiter: delimiter ?? delimiterWithoutHeader(source, text, lineBreak),
      lineBreak,
      firstLine: 1,
      start: 0,
    };
  }

  const names = source.fields.map((field) => normalPath(columnNameOf(field)));
  const lines = text.split(lineBreak, typeof header === 'number' ? header : MAX_HEADER_LINE);
  let best: Layout | undefined;
  let bestCount = names.length === 0 ? -1 : 0;
  let start = 0;

  for (const [index, line] of lines.entries()) {
    if (typeof header === 'number' ? index + 1 === header : /\S/.test(line)) {
      for (const candidate of firstRows(text.slice(start), delimiter, lineBreak)) {
        const cells = new Set(candidate.cells.map((cell) => normalPath(cell.trim())));
        const count = names.filter((name) => cells.has(name)).length;

        if (count > bestCount) {
          best = { delimiter: candidate.delimiter, lineBreak, firstLine: index + 1, start };
          bestCount = count;
        }
      }
      if (bestCount === names.length) break;
    }
    start += line.length + 1;
  }

  if (best === undefined) throw noHeader(source, text);
  return best;
}

/** The first row of a text by each possible delimiter, widest first. A quoted cell may run over several lines. */
function firstRows(text: string, setting: string | undefined, newline: Layout['lineBreak']) {
  const rows = (setting === undefined ? DELIMITERS : [setting]).map((delimiter) => {
    // Fast mode would split the whole text into lines.
    const { data } = Papa.parse<string[]>(text, { delimiter, newline, preview: 1, fastMode: false });
    return { delimiter, cells: data[0] ?? [] };
  });
  return rows.sort((a, b) => b.cells.length - a.cells.length);
}

function noHeader({ csv, fields }: SourceDefinition, text: string): UnreadableSource {
  if (text.includes('\0')) {
    return new UnreadableSource('Line 1 on holds NUL characters. If it was saved as UTF-16, set source.encoding');
  }

  const place =
    typeof csv.header === 'number'
      ? `The header on line ${csv.header} has none`
      : `No header was found: lines 1 to ${MAX_HEADER_LINE} have none`;
  return new UnreadableSource(
    `${place} of the declared fields (${fields.map(columnNameOf).join(', ')}). Give a field its column's name with ` +
      '"from", or set source.csv.delimiter, or source.csv.header (its line, or false if there is none)',
  );
}

/** The ones that papaparse guesses among. */
const DELIMITERS = [',', '\t', '|', ';', Papa.RECORD_SEP, Papa.UNIT_SEP];

const SAMPLE_ROWS = 50;

/** The delimiter that gives most rows a cell for each field. Of several, the one whose cells fit their types best. */
function delimiterWithoutHeader(source: SourceDefinition, text: string, newline: '\n' | '\r'): string {
  const options = { newline, preview: SAMPLE_ROWS, skipEmptyLines: 'greedy' } as const;
  const columns = new CsvColumns(source, source.fields.map(columnNameOf), 0);

  const candidates = DELIMITERS.flatMap((delimiter) => {
    const { data } = Papa.parse<string[]>(text, { ...options, delimiter });
    const whole = data.filter((cells) => cells.length > 1 && cells.length === source.fields.length);
    if (whole.length <= data.length / 2) return [];

    const good = whole.filter((cells) => typeRow(source, columns.rowOf(cells, 0), 0).error === undefined);
    return [{ delimiter, goodRows: good.length }];
  });

  const [best, second] = candidates.sort((a, b) => b.goodRows - a.goodRows);
  if (best === undefined) return Papa.parse(text, options).meta.delimiter;
  if (best.goodRows !== second?.goodRows) return best.delimiter;

  throw new UnreadableSource(
    `The rows from line 1 on could be split at ${JSON.stringify(best.delimiter)} or at ` +
      `${JSON.stringify(second.delimiter)}, and there is no header to tell which. Set source.csv.delimiter`,
  );
}
