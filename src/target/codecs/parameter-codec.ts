import pg from 'pg';
import type { SqlStep } from '../../definition/step.js';
import type { Queryable } from '../../postgres/connection.js';
import { toTime } from '../../values/time/convert-time.js';
import { parseTime } from '../../values/time/time-text.js';
import { Timestamp } from '../../values/time/timestamp.js';
import type { Value } from '../../values/value.js';
import { readDataTypes } from '../catalog.js';
import type { ColumnType } from '../table.js';
import { arrayCodec } from './array-codec.js';
import { writeUntyped, writeUntypedArray } from './column-codec.js';
import { scalarCodec } from './scalar-codecs.js';

export type ParameterWriter = (value: Value) => string | null;

/** Text, numbers and booleans: Postgres refuses what does not fit them. */
const UNAMBIGUOUS_CATEGORIES = ['S', 'N', 'B'];

/** The types that Postgres infers for a statement's parameters. None if it cannot prepare it. Call it in a transaction. */
export async function readParameterTypes(db: Queryable, text: string): Promise<(ColumnType | undefined)[]> {
  // The block keeps an error from aborting the transaction.
  const block = `begin
    execute ${pg.escapeLiteral(`prepare rowgate_probe as ${text}`)};
    perform set_config('rowgate.parameter_types', parameter_types::oid[]::text, true)
      from pg_prepared_statements where name = 'rowgate_probe';
    deallocate rowgate_probe;
    exception when syntax_error_or_access_rule_violation or data_exception or invalid_schema_name or feature_not_supported
      then perform set_config('rowgate.parameter_types', '{}', true);
    end`;
  const [, { rows }] = await Promise.all([
    db.query(`do ${pg.escapeLiteral(block)}`),
    db.query<{ oids: number[] }>(`select current_setting('rowgate.parameter_types')::oid[] as oids`),
  ]);

  const oids = rows[0]?.oids ?? [];
  const types = await readDataTypes(db, oids);
  return oids.map((wanted) => types.find(({ oid }) => oid === wanted)?.type);
}

/** One for each of a step's parameters. */
export async function readParameterWriters(db: Queryable, step: SqlStep, timezone: string): Promise<ParameterWriter[]> {
  const types = step.params.length > 0 ? await readParameterTypes(db, step.text) : [];

  return step.params.map(({ name }, index) => {
    const type = types[index];
    const untyped = step.arrays.has(name) ? writeUntypedArray : writeUntyped;
    return type ? parameterWriter(type, timezone) : (value) => untyped(value, timezone);
  });
}

/** Refuses what a column of the parameter's type would refuse because Postgres reads it as something else. */
export function parameterWriter(type: ColumnType, timezone: string): ParameterWriter {
  const scalar = { write: scalarWriter(type, timezone), read: String };
  const { write } = type.isArray ? arrayCodec(scalar, type.name) : scalar;
  return (value) => (value === null ? null : write(value));
}

/** Unlike a column, a parameter takes JSON as text, and a timestamp where the statement casts it to a date or a time. */
function scalarWriter(type: ColumnType, timezone: string): (value: Value) => string {
  const asItIs = (value: Value) => writeUntyped(value, timezone) as string;
  const { write } = scalarCodec(type, timezone);

  switch (type.name) {
    case 'json':
    case 'jsonb':
      return asItIs;
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      // Text with words, such as 'today' or '1 March 2027', is left to Postgres.
      return (value) => asItIs(typeof value === 'string' && isWorded(value) ? value : toTime(value, timezone));
    case 'time':
    case 'timetz':
      return (value) => (value instanceof Timestamp ? asItIs(value) : write(value));
    default:
      return UNAMBIGUOUS_CATEGORIES.includes(type.category) ? asItIs : write;
  }
}

function isWorded(text: string): boolean {
  return /[a-z]{3}/i.test(text) && parseTime(text.trim()) === undefined;
}
