import Papa from 'papaparse';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { UnreadableSource } from '../source-row.js';
import { typeRow } from '../type-row.js';
import { CsvColumns, columnNameOf } from './columns.js';

/** The ones that papaparse guesses among. */
export const DELIMITERS = [',', '\t', '|', ';', Papa.RECORD_SEP, Papa.UNIT_SEP];

const SAMPLE_ROWS = 50;

/** The delimiter that gives most rows a cell for each field. Of several, the one whose cells fit their types best. */
export function delimiterWithoutHeader(source: SourceDefinition, text: string, newline: '\n' | '\r'): string {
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
