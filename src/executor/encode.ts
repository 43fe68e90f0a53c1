import type { SqlStep } from '../definition/step.js';
import { NO_ASSIGNMENT } from '../engine/assignments.js';
import type { Assignment, Operation, SqlOperation } from '../engine/requests.js';
import type { Plan, SqlPlan, TablePlan } from '../plan/plan.js';
import { repeatsMatch, type Shape } from '../plan/shapes.js';
import type { Term, Writer } from '../target/codecs/term-value.js';
import { identityWidth, takesValue } from '../target/statements.js';
import { type Value, ValueError } from '../values/value.js';

export type Texts = (string | null)[];

/** What one row adds to a shared statement. */
export interface Element {
  readonly shape: Shape;
  readonly texts: Texts;
}

type OperationOf<Kind> = Extract<Operation, { kind: Kind }>;

/**
 * An operation as Postgres is to get it. Throws `ValueError` for a value that does not fit its column.
 * @param place of its row in the transaction
 */
export function encode(plan: Plan, operation: Operation, place = 0): Element[] {
  if (operation.kind === 'sql') return [encodeSql(plan, operation)];

  const step = plan.steps[operation.step.slot] as TablePlan;
  if (operation.kind === 'changeFound') return encodeChanges(step, operation);

  const assignment = operation.kind === 'find' ? NO_ASSIGNMENT : operation.assignment;
  const general = step.shapes.of(operation.kind, assignment.columns);
  const shape = operation.kind === 'insert' ? general : routed(step, general, operation.match);
  const texts: Texts = new Array(shape.width);
  if (operation.kind !== 'insert') encodeMatch(step, operation.match, texts);
  else if (shape.takesTime) texts[0] = String(place);
  return [withValues(shape, texts, assignment)];
}

function encodeSql(plan: Plan, { step, params }: SqlOperation): Element {
  const { shape, writers } = plan.steps[step.slot] as SqlPlan;
  return { shape, texts: encodeParams(step, writers, params) };
}

export function encodeParams(step: SqlStep, writers: SqlPlan['writers'], params: readonly Value[]): Texts {
  return writers.map((writer, index) => {
    try {
      return writer(params[index] ?? null);
    } catch (error) {
      throw located(`Parameter "${step.params[index]?.name}"`, error);
    }
  });
}

function located(place: string, error: unknown): unknown {
  return error instanceof ValueError ? new ValueError(`${place}: ${error.message}`, error.code) : error;
}

function encodeChanges(step: TablePlan, { kind, match, changes }: OperationOf<'changeFound'>): Element[] {
  const matchTexts = repeatsMatch(step, kind) ? encodeMatch(step, match) : [];

  return changes.map(({ handle, assignment }) => {
    const shape = routed(step, step.shapes.of(kind, assignment.columns), match);
    const texts = matchTexts.concat(handle.slice(-1 - identityWidth(step.table), -1));
    return withValues(shape, texts, assignment);
  });
}

/** The shape for the partitions that a match leads to. All the rows of one match thus stay in one statement. */
function routed({ routing, termWriters }: TablePlan, shape: Shape, match: readonly Value[]): Shape {
  if (!routing) return shape;

  const { ranges, term } = routing;
  const text = write(termWriters[term], ranges.column.name, match[term] ?? null);
  // NULL matches no row in any range.
  const range = text === null ? 0 : ranges.rangeOf(text);
  return range === undefined ? shape : (shape.inRange?.(range) ?? shape);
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
    throw located(`Column "${column}"`, error);
  }
}

/** Whether an operation of one element has these values. */
export function sameTexts(texts: readonly (string | null)[], [element]: readonly Element[]): boolean {
  return texts.every((text, index) => text === element?.texts[index]);
}
