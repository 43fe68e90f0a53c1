import type { InsertStep } from '../../definition/step.js';
import { type RowInput, RowRun } from '../../engine/row-run.js';
import { isPlain, requestOf } from '../../engine/single-request.js';
import type { Plan } from '../../plan/plan.js';
import { ValueError } from '../../values/value.js';
import { encode } from '../encode.js';
import { RowsDropped } from '../send.js';
import type { Session } from '../session.js';
import { isFailure } from '../step-failure.js';
import { hasFailingStep } from './shared-statement.js';

const SAVEPOINT = 'insert_all';
/** Postgres works on one slice while the next is encoded. */
const SLICE_ROWS = 500;

/**
 * A shortcut for a load of a type that is one insert and nothing else, whose flows cost more than the insert.
 * Unless every row simply loads, it undoes its work and gives undefined, and the rows then take the usual way.
 * The rows that it gives have no trail.
 */
export async function insertAll(session: Session, inputs: readonly RowInput[]): Promise<RowRun[] | undefined> {
  const { plan } = session;
  const step = inputs.length > SLICE_ROWS && soleInsert(plan);
  if (!step || hasFailingStep(session) || !inputs.every(isOrdinary)) return undefined;

  const rows = inputs.map((input) => new RowRun(plan, input));
  const sent: Promise<unknown>[] = [];
  session.save(SAVEPOINT);
  try {
    for (let first = 0; first < rows.length; first += SLICE_ROWS) {
      const slice = rows.slice(first, first + SLICE_ROWS);
      sent.push(session.send(slice.map((row, index) => encode(plan, requestOf(row, step), first + index))));
      session.connection.flush();
    }
    await Promise.all(sent);
  } catch (error) {
    await Promise.allSettled(sent);
    if (!(error instanceof ValueError || error instanceof RowsDropped || isFailure(session, step, error))) throw error;
    session.discard(SAVEPOINT);
    return undefined;
  }

  session.release(SAVEPOINT);
  for (const row of rows) row.stage = 'committed';
  return rows;
}

function soleInsert({ type, steps, singleReasons, needsSavepoints, defers, clock }: Plan): InsertStep | undefined {
  const [step] = type.steps;
  if (type.steps.length > 1 || step?.kind !== 'insert' || !isPlain(step) || step.when) return undefined;

  const { action, transaction } = step.outcomes.one;
  const justLoads = steps[step.slot]?.isResultUnused && action.kind === 'continue' && transaction !== 'rollback';
  const mayShare = singleReasons.length === 0 && !needsSavepoints && !defers && clock.kind === 'shared';
  return justLoads && mayShare ? step : undefined;
}

function isOrdinary({ source, violations, recorded, fault, watcher }: RowInput): boolean {
  return (source.error ?? source.doubt ?? violations ?? recorded ?? fault ?? watcher) === undefined;
}
