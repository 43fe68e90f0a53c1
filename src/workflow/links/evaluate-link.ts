import { type Link, START, type TaskStatus } from '../../definition/workflow/workflow.js';
import type { Scope } from '../../formula/formula.js';
import { ValueError } from '../../values/value.js';
import { type LinkResult, storableText, type TaskState } from '../tasks/task-state.js';

const REACHED_BY: Readonly<Record<Link['on'], readonly TaskStatus[]>> = {
  success: ['SUCCEEDED'],
  failure: ['FAILED'],
  completion: ['SUCCEEDED', 'FAILED'],
  started: ['STARTED', 'SUCCEEDED', 'FAILED'],
};

/** A task whose `when` or `before` fails has failed without starting. */
function hasReached({ task, status, startedAt }: TaskState, on: Link['on']): boolean {
  return REACHED_BY[on].includes(status) && (on !== 'started' || task === START || startedAt !== undefined);
}

export function evaluateLink({ to, on, condition }: Link, source: TaskState, scope: Scope): LinkResult {
  const result = { to, on, condition: condition?.text, at: new Date().toISOString() };
  const isReached = hasReached(source, on);
  if (!isReached || !condition) return { ...result, held: isReached };

  try {
    const value = condition.evaluate(scope);
    return { ...result, value: value === null ? 'NULL' : value ? 'TRUE' : 'FALSE', held: value === true };
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return { ...result, error: storableText(error.message), held: false };
  }
}
