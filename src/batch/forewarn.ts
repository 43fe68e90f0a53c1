import { isChange, type SeekStep, type Step } from '../definition/step.js';
import { needsTarget } from '../engine/change.js';
import { RowRun } from '../engine/row-run.js';
import type { ConstraintBroken } from '../engine/step-state.js';
import { KEEP, type SetFormula } from '../formula/formula.js';
import type { ColumnCodec } from '../postgres/target/column-codec.js';
import { ValueError } from '../values/value.js';
import { ask, questionAbout } from './breach-question.js';
import { lookAhead, seeksBehind } from './look-ahead.js';
import type { Plan, TablePlan } from './plan/plan.js';
import type { Session } from './session.js';
import type { Unit } from './unit.js';

const WORTH_ASKING = 50;
const REMEMBERED_MS = 10_000;

/** A constraint that has refused rows at one step. */
interface Refuser {
  readonly step: TablePlan;
  readonly check: ConstraintBroken['check'];
  refusedAt: number;
  /** Each refusal earns two warnings, so asking stops where most rows that are warned of never reach the step. */
  credit: number;
  isUnforeseeable?: boolean;
}

interface Foreseeable {
  readonly formula: SetFormula;
  readonly seeks: readonly SeekStep[];
}

const refusers = new WeakMap<Plan, Map<string, Refuser>>();

export function noteRefusal(plan: Plan, { slot }: Step, { check }: ConstraintBroken): void {
  const step = plan.steps[slot];
  if (step?.kind !== 'table' || plan.runsUserCode) return;

  const known = refusers.get(plan) ?? new Map<string, Refuser>();
  const name = `${slot} ${check.name}`;
  const refuser = known.get(name) ?? { step, check, refusedAt: 0, credit: 0 };

  refuser.refusedAt = performance.now();
  refuser.credit = Math.min(refuser.credit + 2, WORTH_ASKING);
  refusers.set(plan, known.set(name, refuser));
}

/**
 * Marks the units that a constraint will probably refuse, as it lately has others, so that they spoil no group.
 * This is only a hint: a failure counts once it happens with the row in its proper place.
 */
export async function forewarn(session: Session, units: readonly Unit[]): Promise<void> {
  if (units.length < WORTH_ASKING || units[0]?.needsCare) return;

  for (const refuser of refusers.get(session.plan)?.values() ?? []) {
    const isFresh = performance.now() - refuser.refusedAt < REMEMBERED_MS;
    if (!isFresh || refuser.credit <= 0 || refuser.isUnforeseeable) continue;

    const warned = await likelyRefused(session, refuser, units);
    for (const unit of warned ?? []) unit.needsCare = true;
    refuser.credit -= warned?.length ?? 0;
    refuser.isUnforeseeable = !warned;
  }
}

/** Undefined if it cannot be told before the rows run. */
async function likelyRefused(session: Session, refuser: Refuser, units: readonly Unit[]): Promise<Unit[] | undefined> {
  const { plan } = session;
  const { step, check } = refuser;
  const values = foreseeableValues(plan, step);
  const question = values.size > 0 ? await questionAbout(session, step, check) : undefined;
  if (!question?.columns.every((column) => values.has(column))) return undefined;

  const owners = units.flatMap((unit) => unit.inputs.map(() => unit));
  const rows = units.flatMap(({ inputs }) => inputs.map((input) => new RowRun(plan, input)));
  for (const seek of new Set(question.columns.flatMap((column) => values.get(column)?.seeks ?? []))) {
    if (!(await lookAhead(session, seek, rows))) return undefined;
  }

  return ask(session, question, owners, (column) => {
    const { formula } = values.get(column) as Foreseeable;
    const codec = step.codecs.get(column) as ColumnCodec;
    return rows.map((row) => textOf(row, formula, codec));
  });
}

/** By column, what a step sets from nothing but the message and lookups by it. */
function foreseeableValues(plan: Plan, { step }: TablePlan): Map<string, Foreseeable> {
  const values = new Map<string, Foreseeable>();
  if (step.kind === 'seek' || step.kind === 'delete' || !plan.type.steps.includes(step)) return values;
  if (isChange(step) && needsTarget(step)) return values;

  for (const { name, formula } of step.set) {
    const seeks = seeksBehind(plan, formula);
    if (seeks) values.set(name, { formula, seeks });
  }
  return values;
}

function textOf(row: RowRun, formula: SetFormula, codec: ColumnCodec): string | null {
  try {
    const value = formula.evaluate(row);
    return value === KEEP ? null : codec.write(value);
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return null;
  }
}
