import type { Shape } from '../plan/shapes.js';
import type { Connection, TextResult, TextRow } from '../postgres/connection.js';
import { arrayLiteral } from '../postgres/quote.js';
import type { Element } from './encode.js';

/** What Postgres gave for one operation. */
export interface Answer {
  /** The returned columns. But for an insert, the element's number follows them. */
  rows: TextRow[];
  count: number;
  /** Only for an `sql` step. */
  result: TextResult | undefined;
}

/** A trigger dropped some rows of a shared insert, and nothing tells whose. */
export class RowsDropped extends Error {
  override readonly name: string = 'RowsDropped';
}

const NO_ROWS: TextRow[] = [];
const NO_COLUMNS: TextRow = [];

interface Share {
  readonly elements: Element[];
  readonly answers: Answer[];
}

/** Runs operations of one step, a statement for each shape. All are on their way when it returns. */
export async function send(connection: Connection, operations: readonly (readonly Element[])[]): Promise<Answer[]> {
  const shares = new Map<Shape, Share>();

  const answers = operations.map((elements) => {
    const answer: Answer = { rows: NO_ROWS, count: 0, result: undefined };
    for (const element of elements) {
      let share = shares.get(element.shape);
      if (!share) {
        share = { elements: [], answers: [] };
        shares.set(element.shape, share);
      }
      share.elements.push(element);
      share.answers.push(answer);
    }
    return answer;
  });

  // Answers come in order, so the first error is the one that caused the rest.
  await Promise.all([...shares].flatMap(([shape, share]) => sendShare(connection, shape, share)));
  return answers;
}

function sendShare(connection: Connection, shape: Shape, { elements, answers }: Share): Promise<unknown>[] {
  if (shape.kind === 'sql') {
    return elements.map(({ texts }, index) =>
      connection.execute(shape.statement, texts).then((result) => {
        Object.assign(answers[index] as Answer, { result, count: result.rowCount ?? 1 });
      }),
    );
  }

  const deal = shape.kind === 'insert' ? dealByPosition : dealByNumber;
  const values = elements.length === 1 ? elements[0]?.texts : arraysOf(shape, elements);
  const execute = ({ single, statement }: Shape) =>
    connection.execute(elements.length === 1 ? single : statement, values);
  return [...(shape.locking ? [execute(shape.locking)] : []), execute(shape).then((result) => deal(result, answers))];
}

function arraysOf({ width }: Shape, elements: readonly Element[]): string[] {
  return Array.from({ length: Math.max(width, 1) }, (_, column) =>
    arrayLiteral(elements.map(({ texts }) => texts[column] ?? null)),
  );
}

function dealByNumber({ rows }: TextResult, answers: readonly Answer[]): void {
  for (const row of rows) add(answers[Number(row[row.length - 1]) - 1] as Answer, row);
}

function dealByPosition({ rows, rowCount }: TextResult, answers: readonly Answer[]): void {
  if (rowCount === 0) return;
  if (rowCount !== answers.length && answers.length > 1) throw new RowsDropped();

  for (let index = 0; index < answers.length; index++) add(answers[index] as Answer, rows[index] ?? NO_COLUMNS);
}

function add(answer: Answer, row: TextRow): void {
  if (answer.count++ === 0) answer.rows = [row];
  else answer.rows.push(row);
}
