import type { Assignment, Operation } from '../engine/requests.js';
import { statement } from '../postgres/connection.js';
import { type ColumnCodec, writeUntyped } from '../postgres/target/column-codec.js';
import { identityWidth, type Term, takesValue } from '../postgres/target/statements.js';
import { type Value, ValueError } from '../values/value.js';
import type { Plan, SqlPlan, TablePlan } from './plan/plan.js';
import { repeatsMatch, type Shape, shapeOf } from './shapes.js';

export type Texts = (string | null)[];

/** What one row adds to a shared statement. */
export interface Element {
  readonly shape: Shape;
  readonly texts: Texts;
}

const NO_COLUMNS: readonly string[] = [];
const sqlShapes = new WeakMap<SqlPlan, Shape>();

/** An operation as Postgres is to get it. Throws `ValueError` for a value that does not fit its column. */
export function encode(plan: Plan, operation: Operation): Element[] {
  if (operation.kind === 'sql') {
    const texts = operation.params.map((value) => writeUntyped(value, plan.type.timezone));
    return [{ shape: sqlShape(plan, plan.steps[operation.step.slot] as SqlPlan), texts }];
  }

  const step = plan.steps[operation.step.slot] as TablePlan;
  const { kind } = operation;
  const match = kind !== 'insert' && repeatsMatch(step, kind) ? encodeMatch(plan, step, operation.match) : [];

  if (kind === 'find') return [{ shape: shapeOf(step, plan, kind, NO_COLUMNS), texts: match }];
  if (kind !== 'changeFound')
    return [withValues(shapeOf(step, plan, kind, operation.assignment.columns), match, operation.assignment)];

  return operation.changes.map(({ handle, assignment }) => {
    const texts = [...match, ...handle.slice(-identityWidth(step.table))];
    return withValues(shapeOf(step, plan, kind, assignment.columns), texts, assignment);
  });
}

export function encodeMatch(plan: Plan, step: TablePlan, match: readonly Value[]): Texts {
  const terms = step.lookup?.terms ?? [];
  const texts: Texts = [];

  for (let index = 0; index < terms.length; index++) {
    const term = terms[index] as Term;
    if (!takesValue(term)) continue;

    const { name } = term.column;
    const value = match[index] ?? null;
    const isPattern = term.operator === 'like' || term.operator === 'ignoreCase';
    texts.push(isPattern ? writeUntyped(value, plan.type.timezone) : write(step.codecs.get(name), name, value));
  }
  return texts;
}

function withValues(shape: Shape, texts: Texts, { columns, values }: Assignment): Element {
  for (let index = 0; index < columns.length; index++) {
    texts.push(write(shape.codecs[index], columns[index] as string, values[index] ?? null));
  }
  return { shape, texts };
}

function write(codec: ColumnCodec | undefined, column: string, value: Value): string | null {
  try {
    return (codec as ColumnCodec).write(value);
  } catch (error) {
    throw error instanceof ValueError ? new ValueError(`Column "${column}": ${error.message}`, error.code) : error;
  }
}

function sqlShape(plan: Plan, sql: SqlPlan): Shape {
  let shape = sqlShapes.get(sql);
  if (!shape) {
    shape = { kind: 'sql', statement: statement(sql.step.text, plan.epoch), width: sql.step.params.length, codecs: [] };
    sqlShapes.set(sql, shape);
  }
  return shape;
}
