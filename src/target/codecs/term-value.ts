import type { MatchOperator } from '../../definition/step.js';
import { arrayLiteral } from '../../postgres/quote.js';
import { toNumber } from '../../values/convert.js';
import { add, compareNumbers, truncate } from '../../values/numbers/arithmetic.js';
import type { Numeric } from '../../values/numbers/number.js';
import { describe } from '../../values/text.js';
import { isList, type Value, ValueError } from '../../values/value.js';
import type { Column, DataType } from '../table.js';
import { type ColumnCodec, codecFor, writeUntyped } from './column-codec.js';
import { requireSingle } from './scalar-codecs.js';

export interface Term {
  readonly column: Column;
  readonly operator: MatchOperator;
}

export type Writer = Pick<ColumnCodec, 'write'>;

const BIGINT: DataType = { name: 'int8', category: 'N', isArray: false, cast: 'pg_catalog.int8' };
const TIMESTAMP: DataType = { name: 'timestamp', category: 'D', isArray: false, cast: 'pg_catalog.timestamp' };

/** A bound need not fit its column. Postgres compares these types with the column's, and still uses its index. */
const BOUND_TYPES: ReadonlyMap<string, DataType> = new Map([
  ['int2', BIGINT],
  ['int4', BIGINT],
  ['int8', BIGINT],
  ['date', TIMESTAMP],
]);

/** For each kind of bound, the way to round it that lets the same integers through: `> 1.5` is `> 1`. */
const ROUNDING: Partial<Record<MatchOperator, 1 | -1>> = { gt: -1, lte: -1, gte: 1, lt: 1 };

export function takesList({ operator }: Pick<Term, 'operator'>): boolean {
  return operator === 'in' || operator === 'notIn';
}

/** The type that a term's value, or each element of its list, is sent as. */
export function typeOfValue({ column: { type }, operator }: Term): DataType {
  return (ROUNDING[operator] && !type.isArray && BOUND_TYPES.get(type.name)) || type;
}

export function writerFor(term: Term, timezone: string): Writer {
  const { operator } = term;
  if (operator === 'like' || operator === 'ignoreCase') {
    return { write: (value) => writeUntyped(requireSingle(value, 'text'), timezone) };
  }

  const type = typeOfValue(term);
  const codec = codecFor(type, timezone);
  if (takesList(term)) return { write: (value) => writeList(codec, operator, value) };

  const direction = ROUNDING[operator];
  if (!direction || type !== BIGINT) return codec;
  return { write: (value) => (value === null ? null : codec.write(toWhole(toNumber(value), direction))) };
}

function toWhole(number: Numeric, direction: 1 | -1): Numeric {
  const whole = truncate(number, 0);
  return Math.sign(compareNumbers(number, whole)) === direction ? add(whole, direction) : whole;
}

function writeList(element: Writer, operator: MatchOperator, value: Value): string | null {
  if (value === null) return null;
  if (!isList(value)) throw new ValueError(`"${operator}" needs a list, and ${describe(value)} is none.`, '22P02');

  // SQL would match no row without a word. Passing over the NULL could delete the row that it was meant to keep.
  if (operator === 'notIn' && value.includes(null)) {
    throw new ValueError(`Element ${value.indexOf(null) + 1} of the list for "notIn" is NULL.`, '22004');
  }
  return arrayLiteral(value.map(element.write));
}
