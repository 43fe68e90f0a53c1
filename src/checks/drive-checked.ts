import { type DriveOptions, drive } from '../batch/driver.js';
import type { Plan } from '../batch/plan/plan.js';
import type { Session } from '../batch/session.js';
import type { RowInput, RowRun } from '../engine/row-run.js';
import { checkJobs, isBroken, refusalOf, rejectedAtOnce } from './flow-checks.js';
import { effectOnReferences } from './own-references.js';

/** As `drive`, with the type's flow checks first. */
export async function driveChecked(
  session: Session,
  jobs: readonly (readonly RowInput[])[],
  options: DriveOptions = {},
): Promise<RowRun[][]> {
  const { plan } = session;
  if (plan.type.checks.length === 0 && !plan.type.maxErrors) return drive(session, jobs, options);

  const checked = await checkWhatIsSure(session, jobs);
  const refused = checked.map((inputs) => refuse(plan, inputs));
  const toRun = checked.map((inputs, index) => (refused[index] ? [] : inputs));

  return (await drive(session, toRun, options)).map((rows, index) => refused[index] ?? rows);
}

/** Leaves out, for the next batch, the jobs whose references depend on what those before them will do. */
async function checkWhatIsSure(session: Session, jobs: readonly (readonly RowInput[])[]): Promise<RowInput[][]> {
  const effect = effectOnReferences(session.plan);
  const checking = checkJobs(session.connection, session.plan, effect === 'removes' ? jobs.slice(0, 1) : jobs);
  const checked = await session.checked(checking);
  if (effect !== 'adds') return checked;

  const dangles = ({ objections }: RowInput) => objections?.some(({ check }) => check?.kind === 'references');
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
  last.jobEnd = {
    status: 'failed',
    step: undefined,
    reason: `${refusal} Row ${last.rowNumber}: ${last.errors[0]?.message}`,
  };
  return rows;
}
