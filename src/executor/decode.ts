import { NOTHING, type Operation, type Reply } from '../engine/requests.js';
import type { Plan, SqlPlan, TablePlan } from '../plan/plan.js';
import type { Returned } from '../plan/shapes.js';
import type { TextResult, TextRow } from '../postgres/connection.js';
import { codecFor } from '../target/codecs/column-codec.js';
import type { DataType } from '../target/table.js';
import type { Value, ValueObject } from '../values/value.js';
import type { Answer } from './send.js';

const NO_COLUMNS: ValueObject = {};
const TEXT = { name: 'text', category: 'S', isArray: false };

/** An answer as the engine takes it. */
export function decode(plan: Plan, operation: Operation, answer: Answer): Reply {
  if (operation.kind === 'sql') return decodeSql(plan, plan.steps[operation.step.slot] as SqlPlan, answer);

  const step = plan.steps[operation.step.slot] as TablePlan;
  const isFind = operation.kind === 'find';
  const { read } = isFind ? step.found : step.written;

  const wrote = isFind ? step.step.kind === 'seek' && step.writes : answer.count > 0 || !step.countsWrites;
  if (answer.count === 0 && !wrote) return NOTHING;

  return {
    rows: decodeRows(read, answer.rows),
    count: isFind && step.lookup?.count ? Number(answer.rows[0]?.at(-2) ?? 0) : answer.count,
    handles: answer.rows,
    wrote,
  };
}

function decodeRows(read: Returned['read'], rows: readonly TextRow[]): ValueObject[] {
  const decoded = new Array<ValueObject>(rows.length);
  for (let index = 0; index < rows.length; index++) decoded[index] = decodeRow(read, rows[index] as TextRow);
  return decoded;
}

function decodeRow(read: Returned['read'], row: TextRow): ValueObject {
  if (read.length === 0) return NO_COLUMNS;

  const values: Record<string, Value> = {};
  for (const { name, index, codec } of read) {
    const text = row[index] ?? null;
    const value = text === null ? null : codec.read(text);

    if (name !== '__proto__') values[name] = value;
    else Object.defineProperty(values, name, { value, enumerable: true });
  }
  return values;
}

function decodeSql(plan: Plan, { step, writes, countsWrites, dataTypes }: SqlPlan, answer: Answer): Reply {
  const { rows, fields } = answer.result as TextResult;
  const wanted = step.use.allRows ? rows : step.use.read || step.after ? rows.slice(0, 1) : [];

  const decoded = decodeResult({ rows: wanted, fields }, dataTypes, plan.type.timezone);
  return { rows: decoded, count: answer.count, handles: [], wrote: writes && (answer.count > 0 || !countsWrites) };
}

/** The rows of the user's SQL. A column of an unknown type is read as text. */
export function decodeResult(
  { rows, fields }: Pick<TextResult, 'rows' | 'fields'>,
  dataTypes: ReadonlyMap<number, DataType | undefined>,
  timezone: string,
): ValueObject[] {
  const read = (rows.length > 0 ? fields : []).map(({ name, dataTypeID }, index) => ({
    name,
    index,
    codec: codecFor(dataTypes.get(dataTypeID) ?? TEXT, timezone),
  }));
  return decodeRows(read, rows);
}
