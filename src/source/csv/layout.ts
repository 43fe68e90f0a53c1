import Papa from 'papaparse';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { normalPath } from '../paths.js';
import { UnreadableSource } from '../source-row.js';
import { columnNameOf } from './columns.js';
import { DELIMITERS, delimiterWithoutHeader } from './delimiter.js';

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
