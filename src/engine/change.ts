import type { ChangeStep } from '../definition/step.js';
import { type Value, ValueError, type ValueObject } from '../values/value.js';
import { assignmentOf, evaluateAll, insertionOf, isKeyTerm, matchAssignment, valuesAfter } from './assignments.js';
import { callBefore } from './calls.js';
import type { Assignment, Flow, Reply, RowChange } from './requests.js';
import type { RowRun } from './row-run.js';
import { type Performed, succeeded } from './step-state.js';

const NO_MATCH: Performed = { state: succeeded([], 0), wrote: false };

/** Whether what the step writes depends on the row that it matches. */
export function needsTarget(step: ChangeStep): boolean {
  const { target } = step.reads;
  return step.onlyIf !== undefined || target === 'all' || target.size > 0;
}

/** Performs an update, a delete or an upsert. */
export function* change(row: RowRun, step: ChangeStep): Flow<Performed> {
  const written = evaluateAll(row, step.match);
  const match = step.before && step.kind === 'delete' ? yield* hookedMatch(row, step, written) : written;
  if (step.kind === 'upsert') refuseNullKey(step, match);

  const fixed = needsTarget(step) ? undefined : step.before ? yield* hookedValues(row, step) : assignmentOf(row, step);
  const writes = step.kind === 'delete' || fixed?.columns.length !== 0;

  if (fixed && writes && row.program.facts[step.slot]?.changesDirectly) {
    const { rows, count, wrote } = yield { kind: 'changeMatches', step, match, assignment: fixed };
    if (count > 0 || step.kind !== 'upsert') return { state: succeeded(rows, count), wrote };
  } else {
    const found = yield { kind: 'find', step, match };
    if (found.count > 0) return yield* changeFound(row, step, match, found, fixed);
    if (step.kind !== 'upsert') return NO_MATCH;
  }

  const assignment = insertionOf(
    row,
    step,
    match,
    fixed ?? (step.before ? yield* hookedValues(row, step) : assignmentOf(row, step)),
  );
  const { rows, count, wrote } = yield { kind: 'insert', step, assignment };
  return { state: succeeded(rows, count, 0, count > 0), wrote };
}

function* changeFound(
  row: RowRun,
  step: ChangeStep,
  match: readonly Value[],
  found: Reply,
  fixed: Assignment | undefined,
): Flow<Performed> {
  if (found.count > 1 && !step.multiple) {
    const advice = 'Narrow its "match", or allow that with "multiple: true".';
    throw new ValueError(`Step "${step.name}" matches more than one row in ${step.table.name}. ${advice}`, '21000');
  }

  const changes: RowChange[] = [];
  const kept: ValueObject[] = [];
  try {
    for (const [index, target] of found.rows.entries()) {
      row.target = target;
      if (step.onlyIf && step.onlyIf.evaluate(row) !== true) continue;

      const assignment = fixed ?? (step.before ? yield* hookedValues(row, step) : assignmentOf(row, step));
      if (step.kind !== 'delete' && assignment.columns.length === 0) kept.push(target);
      else changes.push({ handle: found.handles[index] ?? [], assignment });
    }
  } finally {
    row.target = null;
  }
  if (changes.length === 0) return { state: succeeded(kept, kept.length, found.count), wrote: false };

  const { rows, count, wrote } = yield { kind: 'changeFound', step, match, changes };
  return { state: succeeded(kept.length > 0 ? [...rows, ...kept] : rows, count + kept.length, found.count), wrote };
}

/** The `before` hook of a delete gets its match. That of an update or an upsert gets what it sets. */
function* hookedMatch(row: RowRun, step: ChangeStep, values: readonly Value[]): Flow<readonly Value[]> {
  const match = matchAssignment(step, values);
  return valuesAfter(match, yield* callBefore(row, step, match));
}

function* hookedValues(row: RowRun, step: ChangeStep): Flow<Assignment> {
  const assignment = assignmentOf(row, step);
  return step.kind === 'delete' ? assignment : yield* callBefore(row, step, assignment);
}

function refuseNullKey(step: ChangeStep, match: readonly Value[]): void {
  const term = step.match.find((candidate, index) => match[index] === null && isKeyTerm(candidate));
  if (term) throw new ValueError(`Step "${step.name}" cannot upsert: its key "${term.column}" is NULL.`, '23502');
}
