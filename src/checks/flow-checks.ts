import type { MessageType } from '../definition/message-type.js';
import { RowFlow } from '../engine/flow.js';
import { PendingWork } from '../engine/pending-work.js';
import { scopeOf } from '../engine/row-keys.js';
import { type Program, type RowInput, RowRun, type Violation } from '../engine/row-run.js';
import type { Work } from '../executor/execution.js';
import type { Session } from '../executor/session.js';
import type { Plan } from '../plan/plan.js';
import type { Connection } from '../postgres/connection.js';
import type { FailedCheck } from '../store/loads/violations.js';
import { memoizeByObject } from '../util/memoize.js';
import { Checker, type RowToCheck } from './checker.js';
import { violationOf } from './summary.js';

export const checkerOf = memoizeByObject(
  ({ type, referenced }: Plan) => new Checker(type.checks, referenced, type.timezone),
);

export function rowsToCheck(type: MessageType, inputs: readonly RowInput[]): RowToCheck[] {
  return inputs.map((input) => ({ scope: scopeOf(type, input), isMistyped: input.source.error !== undefined }));
}

/** Checks the rows of some jobs with shared statements. Gives them back with their violations. */
export async function checkJobs(
  connection: Connection,
  plan: Plan,
  jobs: readonly (readonly RowInput[])[],
): Promise<RowInput[][]> {
  const inputs = jobs.flat();
  const { violations, keys } = await checkerOf(plan).examine(connection, rowsToCheck(plan.type, inputs));

  let end = 0;
  const ranges = jobs.map(({ length }) => {
    end += length;
    return [end - length, end] as const;
  });

  for (const [check, texts] of keys) {
    for (const [first, last] of ranges) {
      if (last - first > 1) for (const row of repeated(texts, first, last)) violations.push({ row, check });
    }
  }

  const checked = withViolations(plan.type, inputs, violations);
  return ranges.map(([first, last]) => checked.slice(first, last));
}

/** The places within a range whose key another has too. */
function repeated(keys: readonly (string | undefined)[], start: number, end: number): Set<number> {
  const firstWith = new Map<string, number>();
  const places = new Set<number>();

  for (let place = start; place < end; place++) {
    const key = keys[place];
    if (key === undefined) continue;

    const first = firstWith.get(key);
    if (first === undefined) firstWith.set(key, place);
    else places.add(first).add(place);
  }
  return places;
}

export function withViolations(type: MessageType, inputs: readonly RowInput[], violations: FailedCheck[]): RowInput[] {
  const checked = [...inputs];

  for (const { row, check, failure } of violations.sort((a, b) => a.check - b.check)) {
    const input = checked[row] as RowInput;
    const violation = violationOf(type.checks[check] as MessageType['checks'][number], scopeOf(type, input), failure);
    checked[row] = violating(input, violation);
  }
  return checked;
}

export function violating(input: RowInput, violation: Violation): RowInput {
  return { ...input, violations: [...(input.violations ?? []), violation] };
}

/** It is rejected before any step. */
export function isBroken({ source, violations }: RowInput): boolean {
  return source.error !== undefined || violations !== undefined;
}

/** Why none of a job's rows is to run, given that so many are broken. */
export function refusalOf({ maxErrors, commit }: MessageType, broken: number, total: number): string | undefined {
  const found = `${broken} of ${total} rows broke a check`;
  if (commit === 'message' && broken > 0) return `${found}, and commit is "message", so nothing was loaded.`;
  if (!maxErrors) return undefined;

  const { amount, unit } = maxErrors;
  if (unit === 'rows' ? broken <= amount : broken * 100 <= amount * total) return undefined;

  const limit = unit === 'rows' ? amount : `${amount}%`;
  return `${found}, and maxErrors is ${limit}, so nothing was loaded.`;
}

/** Runs a broken row, which asks nothing of the database. */
export function rejectedAtOnce(program: Program, input: RowInput): RowRun {
  const row = new RowRun(program, input);
  Array.from(new RowFlow(row, new PendingWork(), true).run());
  return row;
}

/** Applies a type's flow checks to whole jobs. It may leave the later jobs out, for the next transaction. */
export async function checkWork(session: Session, jobs: readonly (readonly RowInput[])[]): Promise<Work> {
  const { plan } = session;
  if (plan.type.checks.length === 0 && !plan.type.maxErrors) return { jobs };

  if (plan.referenced.some(Boolean)) await session.requireLocks();
  const checked = untilMissingReference(plan, await checkJobs(session.connection, plan, jobs));
  return { jobs: checked, refused: checked.map((inputs) => refusedRows(plan, inputs)) };
}

/** Stops before a job with a missing reference that an earlier job may insert. It is checked again after that commits. */
function untilMissingReference(plan: Plan, checked: RowInput[][]): RowInput[][] {
  if (plan.effectOnReferences === 'none') return checked;

  const dangles = ({ violations }: RowInput) => violations?.some(({ check }) => check?.kind === 'references');
  const unsure = checked.findIndex((inputs, index) => index > 0 && inputs.some(dangles));
  return unsure < 0 ? checked : checked.slice(0, unsure);
}

/** The broken rows of a job that is to load nothing. The last of them ends it. */
function refusedRows(plan: Plan, inputs: readonly RowInput[]): RowRun[] | undefined {
  const broken = inputs.filter(isBroken);
  const refusal = refusalOf(plan.type, broken.length, inputs.length);
  if (refusal === undefined) return undefined;

  const rows = broken.map((input) => rejectedAtOnce(plan, input));
  const last = rows.at(-1) as RowRun;
  const reason = `${refusal} Row ${last.rowNumber}: ${last.errors[0]?.message}`;
  last.jobEnd = { status: 'failed', step: undefined, reason };
  return rows;
}
