import { decode } from '../batch/decode.js';
import { encodeParams } from '../batch/encode.js';
import type { Plan } from '../batch/plan/plan.js';
import type { PublishStep, ScriptStep, SqlStep } from '../definition/step.js';
import { attempt } from '../engine/operations.js';
import { NOTHING, type Operation, type Reply } from '../engine/requests.js';
import type { RowRun } from '../engine/row-run.js';
import type { Performed } from '../engine/step-state.js';
import type { Connection } from '../postgres/connection.js';
import { toStored } from '../values/stored.js';
import type { TaskYield } from './task-state.js';

export type Statements = (operation: Extract<Operation, { kind: 'sql' }>) => Promise<Reply>;

/** Has the engine perform a task's step. Its Failure is thrown. */
export async function performStep(
  row: RowRun,
  step: SqlStep | PublishStep | ScriptStep,
  statements?: Statements,
): Promise<Performed> {
  const flow = attempt(row, step);

  for (let next = flow.next(NOTHING); ; ) {
    if (next.done) return next.value;

    const request = next.value;
    if (request.kind === 'wait') await request.until;
    next = flow.next(request.kind === 'sql' && statements ? await statements(request) : NOTHING);
  }
}

/** A task's statement runs once in a long while, so it is not kept prepared. */
export function statementsOn(connection: Connection, plan: Plan): Statements {
  return async (operation) => {
    const result = await connection.execute({ name: '', text: operation.step.text }, encodeParams(plan, operation));
    return decode(plan, operation, { rows: [], result, count: result.rowCount ?? 1 });
  };
}

export function yieldOf({ state: { rowCount, rows } }: Performed): TaskYield {
  return { successRows: rowCount, result: rows[0] && toStored(rows[0]) };
}
