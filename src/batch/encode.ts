import { NO_ASSIGNMENT } from '../engine/assignments.js';
import type { Assignment, Operation, SqlOperation } from '../engine/requests.js';
import { statement } from '../postgres/connection.js';
import { writeUntyped, writeUntypedArray } from '../postgres/target/column-codec.js';
import { identityWidth, takesValue } from '../postgres/target/statements.js';
import type { Term, Writer } from '../postgres/target/term-value.js';
import { type Value, ValueError } from '../values/value.js';
import type { Plan, SqlPlan, TablePlan } from './plan/plan.js';
import { repeatsMatch, type Shape, shapeOf } from './shapes.js';

export type Texts = (string | null)[];

/** What one row adds to a shared statement. */
export interface Element {
  readonly shape: Shape;
  readonly texts: Texts;
}

type OperationOf<Kind> = Extract<Operation, { kind: Kind }>;

const sqlShapes = new WeakMap<SqlPlan, Shape>();

/** An operation as Postgres is to get it. Throws `ValueError` for a value that does not fit its column. */
export function encode(plan: Plan, operation: Operation): Element[] {
  if (operation.kind === 'sql') return [encodeSql(plan, operation)];

  const step = plan.steps[operation.step.slot] as TablePlan;
  if (operation.kind === 'changeFound') return encodeChanges(plan, step, operation);

  const assignment = operation.kind === 'find' ? NO_ASSIGNMENT : operation.assignment;
  const shape = shapeOf(step, plan, operation.kind, assignment.columns);
  const texts: Texts = new Array(shape.width);
  if (operation.kind !== 'insert') encodeMatch(step, operation.match, texts);
  return [withValues(shape, texts, assignment)];
}

function encodeSql(plan: Plan, operation: SqlOperation): Element {
  const shape = sqlShape(plan, plan.steps[operation.step.slot] as SqlPlan);
  return { shape, texts: encodeParams(operation, plan.type.timezone) };
}

export function encodeParams({ step, params }: SqlOperation, timezone: string): Texts {
  return step.params.map(({ name }, index) =>
    (step.arrays.has(name) ? writeUntypedArray : writeUntyped)(params[index] ?? null, timezone),
  );
}

function encodeChanges(plan: Plan, step: TablePlan, { kind, match, changes }: OperationOf<'changeFound'>): Element[] {
  const matchTexts = repeatsMatch(step, kind) ? encodeMatch(step, match) : [];

  return changes.map(({ handle, assignment }) => {
    const shape = shapeOf(step, plan, kind, assignment.columns);
    const texts = matchTexts.concat(handle.slice(-1 - identityWidth(step.table), -1));
    return withValues(shape, texts, assignment);
  });
}

/** Writes the values of the terms that take one at the start of `texts`. */
export function encodeMatch(step: TablePlan, match: readonly Value[], texts: Texts = []): Texts {
  const terms = step.lookup?.terms ?? [];

  for (let index = 0, place = 0; index < terms.length; index++) {
    const term = terms[index] as Term;
    if (takesValue(term)) texts[place++] = write(step.termWriters[index], term.column.name, match[index] ?? null);
  }
  return texts;
}

/** Writes the values to set at the end of `texts`. */
function withValues(shape: Shape, texts: Texts, { columns, values }: Assignment): Element {
  const first = shape.width - columns.length;
  for (let index = 0; index < columns.length; index++) {
    texts[first + index] = write(shape.codecs[index], columns[index] as string, values[index] ?? null);
  }
  return { shape, texts };
}

function write(writer: Writer | undefined, column: string, value: Value): string | null {
  try {
    return (writer as Writer).write(value);
  } catch (error) {
    throw error instanceof ValueError ? new ValueError(`Column "${column}": ${error.message}`, error.code) : error;
  }
}

function sqlShape(plan: Plan, sql: SqlPlan): Shape {
  let shape = sqlShapes.get(sql);
  if (!shape) {
    const single = statement(sql.step.text, plan.epoch);
    shape = { kind: 'sql', statement: single, single, width: sql.step.params.length, columns: [], codecs: [] };
    sqlShapes.set(sql, shape);
  }
  return shape;
}

/** Whether an operation of one element has these values. */
export function sameTexts(texts: readonly (string | null)[], [element]: readonly Element[]): boolean {
  return texts.every((text, index) => text === element?.texts[index]);
}
