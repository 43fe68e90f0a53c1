import type { CsvOptions, FieldShape } from '../../definition/source-definition.js';
import { respellDate } from './respell-date.js';
import { type DecimalMark, respellNumber } from './respell-number.js';

/** What the rest of the source shows of how it writes values. */
interface SourceHabits {
  readonly decimalMark: DecimalMark | undefined;
  readonly hasMonthFirst: boolean;
}

export interface Respeller {
  /** Matches cells that mean what the same text means in JSON, whatever file they stand in. */
  readonly plain: RegExp;
  /** Writes a trimmed cell as JSON would. Throws `ValueError` if it could be read two ways. */
  respell(cell: string, source: SourceHabits): string;
}

const UNPADDED = /^\S(.*\S)?$/;

/** How spreadsheets' spellings of a type are read. Text is taken as it is. */
export function respellerOf(shape: Extract<FieldShape, { kind: 'scalar' }>, csv: CsvOptions): Respeller | undefined {
  const { type, format } = shape;
  if (type === 'text' || type === 'json') return undefined;
  if (type === 'boolean' || format !== undefined) return { plain: UNPADDED, respell: (cell) => cell };

  if (type === 'date' || type === 'timestamp') {
    return {
      plain: /^\d{4}-\d\d-\d\d(T\S+)?$/,
      respell: (cell, { hasMonthFirst }) => respellDate(cell, type, hasMonthFirst),
    };
  }

  const decimal = csv.decimal ?? (csv.thousands === '.' ? ',' : csv.thousands === ',' ? '.' : undefined);
  return {
    plain: decimal === ',' ? /^-?\d+$/ : /^-?\d+(\.(\d\d?|\d{4,}))?$/,
    respell: (cell, { decimalMark: shownMark }) =>
      respellNumber(cell, { decimal, thousands: csv.thousands, shownMark, isInteger: type === 'integer' }),
  };
}
