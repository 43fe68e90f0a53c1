import type { InsertStep, SeekStep, SqlStep, Step } from '../definition/step.js';
import {
  assignedNames,
  assignmentOf,
  evaluateAll,
  evaluateNamed,
  matchAssignment,
  valuesAfter,
} from './assignments.js';
import { callBefore } from './calls.js';
import type { Assignment, Flow, Operation, Reply } from './requests.js';
import type { RowRun } from './row-run.js';
import { type Performed, succeeded } from './step-state.js';

/** A step that is one operation. */
export type SingleStep = SeekStep | InsertStep | SqlStep;

/** It is one operation and nothing else, so it needs no flow of its own. Most steps are, and flows are costly. */
export function isPlain(step: Step): step is SingleStep & { before: undefined; after: undefined; retry: undefined } {
  const single = step.kind === 'seek' || step.kind === 'insert' || step.kind === 'sql';
  return single && !step.before && !step.after && !step.retry;
}

export function requestOf(row: RowRun, step: SingleStep): Operation {
  if (step.kind === 'seek') return { kind: 'find', step, match: evaluateAll(row, step.match) };
  if (step.kind === 'insert') return { kind: 'insert', step, assignment: assignmentOf(row, step) };
  return { kind: 'sql', step, params: evaluateNamed(row, step.params).values };
}

/** The request as the step's `before` hook leaves it. */
export function* hookedRequestOf(row: RowRun, step: SingleStep): Flow<Operation> {
  const request = requestOf(row, step);
  const hook = (values: Assignment): Flow<Assignment> => callBefore(row, step, values);

  if (request.kind === 'insert') return { ...request, assignment: yield* hook(request.assignment) };
  if (request.kind === 'find') {
    const match = matchAssignment(request.step, request.match);
    return { ...request, match: valuesAfter(match, yield* hook(match)) };
  }
  if (request.kind !== 'sql') return request;

  const params = { columns: assignedNames(request.step.params), values: request.params };
  return { ...request, params: valuesAfter(params, yield* hook(params)) };
}

export function performedBy(step: SingleStep, { rows, count, wrote }: Reply): Performed {
  return { state: succeeded(rows, count, count, step.kind === 'insert' && count > 0), wrote, publication: undefined };
}
