import { isTableStep, type Step } from '../definition/step.js';
import type { StepState } from '../formula/formula.js';

const VERBS: Readonly<Record<Step['kind'], string>> = {
  seek: 'found',
  insert: 'inserted',
  update: 'updated',
  delete: 'deleted',
  upsert: 'wrote',
  sql: 'gave',
  publish: 'published',
  script: 'gave',
  forEach: 'went through',
};

const AMOUNTS = { zero: 'no', one: 'one', many: 'more than one' } as const;

/** An outcome in Rowgate's own words, for a rule that has none. */
export function describeOutcome(step: Step, state: StepState): string {
  if (state.outcome === 'failure') return state.error?.message ?? `Step "${step.name}" failed.`;

  const noun = step.kind === 'forEach' ? 'element' : step.kind === 'publish' ? 'message' : 'row';
  const place = isTableStep(step) ? ` in ${step.table.name}` : '';
  const guard = state.matched > state.rowCount ? ': "onlyIf" left the match alone' : '';
  return `Step "${step.name}" ${VERBS[step.kind]} ${AMOUNTS[state.outcome]} ${noun}${place}${guard}.`;
}

/** For a `when` that gave no text, or an empty one. */
export function describeSteering(step: Step, what: string): string {
  return `The formula before step "${step.name}" ${what}.`;
}
