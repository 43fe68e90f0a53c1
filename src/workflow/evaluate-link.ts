import type { Link, TaskStatus } from '../definition/workflow/workflow.js';
import type { Scope } from '../formula/formula.js';
import { ValueError } from '../values/value.js';
import { type LinkResult, storableText } from './task-state.js';

const REACHED_BY: Readonly<Record<Link['on'], readonly TaskStatus[]>> = {
  success: ['SUCCEEDED'],
  failure: ['FAILED'],
  completion: ['SUCCEEDED', 'FAILED'],
  started: ['STARTED', 'SUCCEEDED', 'FAILED'],
};

/** @param status that of the task which the link leaves */
export function evaluateLink({ to, on, condition }: Link, status: TaskStatus, scope: Scope): LinkResult {
  const result = { to, on, condition: condition?.text, at: new Date().toISOString() };
  const isReached = REACHED_BY[on].includes(status);
  if (!isReached || !condition) return { ...result, held: isReached };

  try {
    const value = condition.evaluate(scope);
    return { ...result, value: value === null ? 'NULL' : value ? 'TRUE' : 'FALSE', held: value === true };
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return { ...result, error: storableText(error.message), held: false };
  }
}
