import { isChange, type SeekStep, type Step } from '../../definition/step.js';
import { needsTarget } from '../../engine/change.js';
import { RowRun } from '../../engine/row-run.js';
import type { ConstraintBroken } from '../../engine/step-state.js';
import { KEEP, type SetFormula } from '../../formula/formula.js';
import type { Plan, TablePlan } from '../../plan/plan.js';
import type { ColumnCodec } from '../../target/codecs/column-codec.js';
import { unlessValueError } from '../../values/value.js';
import type { Refuser } from '../history.js';
import type { Session } from '../session.js';
import type { Unit } from '../unit.js';
import { prefetchSeek, seeksBehind } from './precheck-seeks.js';
import { ask, violationQueryFor } from './violation-query.js';

const WORTH_ASKING = 50;
const REMEMBERED_MS = 10_000;

interface PredictableValue {
  readonly formula: SetFormula;
  readonly seeks: readonly SeekStep[];
}

export function noteRefusal({ plan, history }: Session, { slot }: Step, { check }: ConstraintBroken): void {
  const step = plan.steps[slot];
  if (step?.kind !== 'table' || plan.singleReasons.length > 0) return;

  const name = `${slot} ${check.name}`;
  const refuser = history.refusers.get(name) ?? { step, check, refusedAt: 0, credit: 0 };

  refuser.refusedAt = performance.now();
  refuser.credit = Math.min(refuser.credit + 2, WORTH_ASKING);
  history.refusers.set(name, refuser);
}

/**
 * Marks the units that a constraint will probably refuse, as it lately has others, so that they abort no group.
 * This is only a hint: a failure counts once it happens with the row in its proper place.
 */
export async function precheck(session: Session, units: readonly Unit[]): Promise<void> {
  if (units.length < WORTH_ASKING || units[0]?.needsSavepoints) return;

  for (const refuser of session.history.refusers.values()) {
    const isFresh = performance.now() - refuser.refusedAt < REMEMBERED_MS;
    if (!isFresh || refuser.credit <= 0 || refuser.isUnpredictable) continue;

    session.tenant.enterSchema();
    const warned = await likelyRefused(session, refuser, units);
    for (const unit of warned ?? []) unit.needsSavepoints = true;
    refuser.credit -= warned?.length ?? 0;
    refuser.isUnpredictable = !warned;
  }
}

/** Undefined if it cannot be told before the rows run. */
async function likelyRefused(session: Session, refuser: Refuser, units: readonly Unit[]): Promise<Unit[] | undefined> {
  const { plan } = session;
  const { step, check } = refuser;
  const values = predictableValues(plan, step);
  const query = values.size > 0 ? await violationQueryFor(session, step, check) : undefined;
  if (!query?.columns.every((column) => values.has(column))) return undefined;

  const owners = units.flatMap((unit) => unit.inputs.map(() => unit));
  const rows = units.flatMap(({ inputs }) => inputs.map((input) => new RowRun(plan, input)));
  for (const seek of new Set(query.columns.flatMap((column) => values.get(column)?.seeks ?? []))) {
    if (!(await prefetchSeek(session, seek, rows))) return undefined;
  }

  return ask(session, query, owners, (column) => {
    const { formula } = values.get(column) as PredictableValue;
    const codec = step.codecs.get(column) as ColumnCodec;
    return rows.map((row) => textOf(row, formula, codec));
  });
}

/** By column, what a step sets from nothing but the message and lookups by it. */
function predictableValues(plan: Plan, { step }: TablePlan): Map<string, PredictableValue> {
  const values = new Map<string, PredictableValue>();
  if (step.kind === 'seek' || step.kind === 'delete' || !plan.type.steps.includes(step)) return values;
  if (isChange(step) && needsTarget(step)) return values;

  for (const { name, formula } of step.set) {
    const seeks = seeksBehind(plan, formula);
    if (seeks) values.set(name, { formula, seeks });
  }
  return values;
}

function textOf(row: RowRun, formula: SetFormula, codec: ColumnCodec): string | null {
  const value = unlessValueError(() => formula.evaluate(row));
  return value === undefined || value === KEEP ? null : (unlessValueError(() => codec.write(value)) ?? null);
}
