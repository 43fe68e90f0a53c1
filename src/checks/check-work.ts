import type { RowInput, RowRun } from '../engine/row-run.js';
import type { Work } from '../executor/execution.js';
import type { Session } from '../executor/session.js';
import type { Plan } from '../plan/plan.js';
import { checkJobs, isBroken, refusalOf, rejectedAtOnce } from './flow-checks.js';

/** Applies a type's flow checks to whole jobs. It may leave the later jobs out, for the next transaction. */
export async function checkWork(session: Session, jobs: readonly (readonly RowInput[])[]): Promise<Work> {
  const { plan } = session;
  if (plan.type.checks.length === 0 && !plan.type.maxErrors) return { jobs };

  if (plan.referenced.some(Boolean)) session.lock();
  const checked = withoutUnsure(plan, await checkJobs(session.connection, plan, jobs));
  return { jobs: checked, refused: checked.map((inputs) => refuse(plan, inputs)) };
}

/** Stops at a job whose missing reference an earlier job may add. */
function withoutUnsure(plan: Plan, checked: RowInput[][]): RowInput[][] {
  if (plan.effectOnReferences === 'none') return checked;

  const dangles = ({ violations }: RowInput) => violations?.some(({ check }) => check?.kind === 'references');
  const unsure = checked.findIndex((inputs, index) => index > 0 && inputs.some(dangles));
  return unsure < 0 ? checked : checked.slice(0, unsure);
}

/** The broken rows of a job that is to load nothing. The last of them ends it. */
function refuse(plan: Plan, inputs: readonly RowInput[]): RowRun[] | undefined {
  const broken = inputs.filter(isBroken);
  const refusal = refusalOf(plan.type, broken.length, inputs.length);
  if (refusal === undefined) return undefined;

  const rows = broken.map((input) => rejectedAtOnce(plan, input));
  const last = rows.at(-1) as RowRun;
  const reason = `${refusal} Row ${last.rowNumber}: ${last.errors[0]?.message}`;
  last.jobEnd = { status: 'failed', step: undefined, reason };
  return rows;
}
