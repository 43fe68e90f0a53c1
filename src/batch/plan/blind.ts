import type { Step } from '../../definition/step.js';

/** The row goes on in the same way whatever the step gives, unless it fails. */
export function isBlind({ use, after, outcomes }: Step): boolean {
  if (use.read || after) return false;

  const rules = [outcomes.zero, outcomes.one, outcomes.many];
  const alike = new Set(rules.map((rule) => JSON.stringify([rule.action, rule.transaction]))).size === 1;
  return alike && rules.every(({ log, action }) => log === false && action.kind !== 'endJob');
}
