import type { RuleDescription, StepDescription } from '../../admin/types/describe-type.js';

/** The outcomes of one step that lead to the same place. */
export interface Way {
  readonly label: string;
  readonly outcomes: readonly string[];
  readonly rule: RuleDescription;
}

/** @param isAlike whether two outcomes belong together; by default, where they lead to the same place */
export function waysOf(step: StepDescription, isAlike = leadAlike): Way[] {
  const firsts = step.rules.filter((rule) => step.rules.find((other) => isAlike(rule, other)) === rule);

  return firsts.map((rule) => {
    const outcomes = step.rules.filter((other) => isAlike(rule, other)).map(({ outcome }) => outcome);
    return { rule, outcomes, label: outcomes.join(', ').replace('zero, one, many', 'success') };
  });
}

function leadAlike(one: RuleDescription, other: RuleDescription): boolean {
  return one.action === other.action && one.target === other.target && !one.log === !other.log;
}
