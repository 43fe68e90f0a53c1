import type { StepDescription } from '../../admin/types/describe-type.js';

import type { RowTrace } from '../../origins/trace/row-trace.js';
import { groupBy } from '../../util/group-by.js';

/** A step in the order of the file, in which those of a loop follow the loop. */
export interface ListedStep {
  readonly step: StepDescription;
  /** The names of the loops that it is in, outermost first. */
  readonly loops: readonly string[];
}

/** The way that one row took. */
export interface Path {
  readonly steps: readonly { readonly step: string; readonly outcome: string }[];
  /** The step at which it went wrong. */
  readonly failedAt: string | null;
}

export function pathOf({ steps, errors }: RowTrace): Path {
  const taken = steps.flatMap(({ step, outcome }) => (outcome ? [{ step, outcome }] : []));
  return { steps: taken, failedAt: errors.at(-1)?.step ?? null };
}

export interface Mark {
  /** One for each time that the row took the step. */
  readonly outcomes: readonly string[];
  readonly isVisited: boolean;
  /** The row came down to the step from the one above it. */
  readonly isEntered: boolean;
}

/** A mark for each step, and one more for the end. A path has no entry for a step that its `when` skipped. */
export function marksOf(listed: readonly ListedStep[], path: Path | undefined): Mark[] {
  const visits = groupBy(path?.steps ?? [], ({ step }) => step);
  const outcomesOf = (name: string) => visits.get(name)?.map(({ outcome }) => outcome) ?? [];
  const isVisited = ({ name, steps }: StepDescription): boolean =>
    name === path?.failedAt || outcomesOf(name).length > 0 || steps.some(isVisited);

  const lastVisited = listed.findLastIndex(({ step }) => isVisited(step));
  const marks: Mark[] = [];
  let isEntered = path !== undefined && (path.steps.length > 0 || path.failedAt !== null);

  for (const [index, { step, loops }] of listed.entries()) {
    const outcomes = outcomesOf(step.name);
    marks.push({ outcomes, isVisited: isVisited(step), isEntered });

    const next = listed[index + 1];
    const continues = step.rules.some((rule) => rule.action === 'continue' && outcomes.includes(rule.outcome));
    const isAhead = index < lastVisited;

    if (step.steps.length > 0 && isVisited(step)) isEntered = true;
    else if (!isAhead && path?.failedAt) isEntered = false;
    else if (isVisited(step)) isEntered = continues || (loops.length > (next?.loops.length ?? 0) && isAhead);
  }
  return [...marks, { outcomes: [], isVisited: isEntered, isEntered }];
}
