import type { PublishStep, ScriptStep, SqlStep } from '../../definition/step.js';
import { attemptStep } from '../../engine/operations.js';
import { NOTHING, type Reply, type SqlOperation } from '../../engine/requests.js';
import type { RowRun } from '../../engine/row-run.js';
import type { Performed } from '../../engine/step-state.js';
import { toStored } from '../../values/json/stored.js';
import type { TaskYield } from './task-state.js';

type Statements = (operation: SqlOperation) => Promise<Reply>;

/** Has the engine perform a task's step. Its Failure is thrown. */
export async function performStep(
  row: RowRun,
  step: SqlStep | PublishStep | ScriptStep,
  statements?: Statements,
): Promise<Performed> {
  const flow = attemptStep(row, step);

  for (let next = flow.next(NOTHING); ; ) {
    if (next.done) return next.value;

    const request = next.value;
    if (request.kind === 'wait') await request.until;
    next = flow.next(request.kind === 'sql' && statements ? await statements(request) : NOTHING);
  }
}

export function yieldOf({ state: { rowCount, rows } }: Performed): TaskYield {
  return { successRows: rowCount, result: rows[0] && toStored(rows[0]) };
}
