import { isChange, type Step } from '../definition/step.js';
import { needsTarget } from '../engine/change.js';
import { RowRun } from '../engine/row-run.js';
import type { ConstraintBroken } from '../engine/step-state.js';
import { KEEP, type SetFormula } from '../formula/formula.js';
import { type Statement, statement } from '../postgres/connection.js';
import { classify } from '../postgres/error-class.js';
import { arrayLiteral } from '../postgres/quote.js';
import type { ColumnCodec } from '../postgres/target/column-codec.js';
import { readBreach } from '../postgres/target/constraint-breach.js';
import { filterText } from '../postgres/target/statements.js';
import { tryStatement } from '../postgres/try-statement.js';
import { ValueError } from '../values/value.js';
import { isKnown } from './foresee.js';
import type { Plan, TablePlan } from './plan/plan.js';
import { columnOf } from './plan/table-use.js';
import type { Session } from './session.js';
import type { Unit } from './unit.js';

const WORTH_ASKING = 50;
const REMEMBERED_MS = 10_000;

/** Gives the numbers of the rows whose values would break a constraint. */
interface Question {
  readonly statement: Statement;
  readonly values: readonly { readonly formula: SetFormula; readonly codec: ColumnCodec }[];
}

/** A constraint that has refused rows at one step. */
interface Refuser {
  readonly step: TablePlan;
  readonly check: ConstraintBroken['check'];
  refusedAt: number;
  /** Each refusal earns two warnings, so asking stops where most rows that are warned of never reach the step. */
  credit: number;
  /** Null if it cannot be asked before the rows run. */
  question?: Question | null;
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
    if (!isFresh || refuser.credit <= 0 || refuser.question === null) continue;

    const warned = await ask(session, refuser, units);
    for (const unit of warned) unit.needsCare = true;
    refuser.credit -= warned.length;
  }
}

async function ask(session: Session, refuser: Refuser, units: readonly Unit[]): Promise<Unit[]> {
  refuser.question ??= await session.checked(questionOf(session, refuser));
  const { question } = refuser;
  if (!question) return [];

  const rows = units.flatMap((unit) => unit.inputs.map((input) => ({ unit, row: new RowRun(session.plan, input) })));
  const arrays = question.values.map((value) => arrayLiteral(rows.map(({ row }) => textOf(row, value))));

  // Not the session's savepoint, which would take the turns before any script has run.
  const answer = await session.checked(tryStatement(session.connection, question.statement, arrays, cannotBeAsked));
  if (!answer) refuser.question = null;
  return (answer?.rows ?? []).map(([number]) => rows[Number(number) - 1]?.unit as Unit);
}

/** A value that Postgres cannot read, or a table that this role may refer to and not see. */
function cannotBeAsked(error: unknown): boolean {
  return classify(error) === 'data' || classify(error) === 'mismatch';
}

async function questionOf({ connection, plan }: Session, { step: stepPlan, check }: Refuser): Promise<Question | null> {
  const { step, table, codecs } = stepPlan;
  if (step.kind === 'seek' || step.kind === 'delete' || !plan.type.steps.includes(step)) return null;
  if (isChange(step) && needsTarget(step)) return null;

  const breach = await readBreach(connection, table, check);
  if (!breach) return null;

  const values = step.set
    .filter(({ name, formula }) => breach.columns.includes(name) && isKnown(formula))
    .map(({ name, formula }) => ({ column: columnOf(table, name), formula, codec: codecs.get(name) as ColumnCodec }));
  if (values.length < breach.columns.length) return null;

  const columns = values.map(({ column }) => column);
  return { statement: statement(filterText(columns, breach.condition), plan.epoch), values };
}

function textOf(row: RowRun, { formula, codec }: Question['values'][number]): string | null {
  try {
    const value = formula.evaluate(row);
    return value === KEEP ? null : codec.write(value);
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return null;
  }
}
