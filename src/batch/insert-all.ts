import type { InsertStep } from '../definition/step.js';
import { type RowInput, RowRun } from '../engine/row-run.js';
import { isPlain, requestOf } from '../engine/single-request.js';
import { ValueError } from '../values/value.js';
import { encode } from './encode.js';
import { blamesRow } from './failure.js';
import type { Plan } from './plan/plan.js';
import type { Session } from './session.js';
import { SLICE_ROWS } from './slice.js';

const SAVEPOINT = 'insert_all';

/**
 * Spares the rows of a type that is one insert and nothing else their flows, which cost more than the insert. It decides
 * nothing: unless every row simply loads, it leaves no trace and gives undefined, and they are for `drive`.
 * The rows that it gives have no trail.
 */
export async function insertAll(session: Session, inputs: readonly RowInput[]): Promise<RowRun[] | undefined> {
  const { plan } = session;
  const step = soleInsert(plan);
  if (!step || inputs.length < 2 || !inputs.every(isOrdinary)) return undefined;

  const rows = inputs.map((input) => new RowRun(plan, input));
  session.save(SAVEPOINT);

  const sent: Promise<unknown>[] = [];
  try {
    for (let first = 0; first < rows.length; first += SLICE_ROWS) {
      sent.push(session.send(rows.slice(first, first + SLICE_ROWS).map((row) => encode(plan, requestOf(row, step)))));
      session.connection.flush();
    }
    await Promise.all(sent);
  } catch (error) {
    await Promise.allSettled(sent);
    if (!(error instanceof ValueError) && !blamesRow(session, error)) throw error;
    session.discard(SAVEPOINT);
    return undefined;
  }

  session.release(SAVEPOINT);
  for (const row of rows) row.stage = 'committed';
  return rows;
}

function soleInsert({ type, steps, rowByRow, runsUserCode, needsCare }: Plan): InsertStep | undefined {
  const [step] = type.steps;
  if (type.steps.length > 1 || step?.kind !== 'insert' || !isPlain(step) || step.when) return undefined;

  const { action, transaction } = step.outcomes.one;
  const justLoads = steps[step.slot]?.blind && action.kind === 'continue' && transaction !== 'rollback';
  return justLoads && rowByRow.length === 0 && !runsUserCode && !needsCare ? step : undefined;
}

function isOrdinary({ source, objections, recorded }: RowInput): boolean {
  return source.error === undefined && source.doubt === undefined && objections === undefined && recorded === undefined;
}
