import type { RuleDescription, StepDescription } from '../../../admin/types/describe-type.js';
import { outcomeRules, type PartialRule } from '../../../definition/outcome-rules.js';
import type { OutcomeSpec } from '../../../definition/schema/step-schema.js';
import type { Action } from '../../../definition/step.js';
import { STEP_KEYS } from '../../../definition/steps/operation-kind.js';
import { freeName, isStepPath, listAt, valueAt } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { asMapping } from '../paths.js';

export type Operation = keyof typeof STEP_KEYS;
export const OPERATIONS = Object.keys(STEP_KEYS) as Operation[];

/** A step as the draft has it, sound or not. Its name is unique, even while the draft's are not. */
export interface DraftStep extends StepDescription {
  readonly at: Path;
  readonly steps: readonly DraftStep[];
}

type Mapping = Readonly<Record<string, unknown>>;

export function operationIn(step: Mapping): Operation | undefined {
  return OPERATIONS.find((operation) => Object.hasOwn(step, operation));
}

/** The innermost step that a path leads into. */
export function stepAround(data: unknown, path: Path): Path | undefined {
  const starts = path.map((_, index) => path.slice(0, index + 1));
  return starts.findLast((start) => isStepPath(start) && valueAt(data, start) !== undefined);
}

/** @param taken the names that no step may have */
export function draftSteps(data: unknown, list: Path, taken: string[]): DraftStep[] {
  const written = listAt(data, list).map(asMapping);
  const names = written.map(({ name }) => String(name ?? ''));

  return written.map((step, index) => {
    const at = [...list, index];
    const kind = operationIn(step) ?? 'sql';
    const name = freeName(names[index] || 'step', taken);
    taken.push(name);

    return {
      ...{ at, name, kind, line: 0, description: null },
      subject: String(step[kind] ?? ''),
      when: step.when === undefined ? null : String(step.when),
      rules: rulesOf(step, names),
      steps: kind === 'forEach' ? draftSteps(data, [...at, 'steps'], taken) : [],
    };
  });
}

/** What follows each of a step's four outcomes, with the loader's defaults. */
export function rulesOf(step: Mapping, siblings: readonly string[]): RuleDescription[] {
  const written = Object.entries(asMapping(step.on)).map(([outcome, spec]) => [
    outcome,
    partialRule(asMapping(spec), siblings),
  ]);
  const rules = outcomeRules(operationIn(step) ?? 'sql', step.multiple === true, Object.fromEntries(written));

  return Object.entries(rules).map(([outcome, { action, log, transaction }]) => ({
    outcome: outcome as RuleDescription['outcome'],
    action: action.kind,
    target: targetOf(action, siblings),
    log: log !== false,
    transaction,
  }));
}

function partialRule({ then, goto, endJob, log, transaction }: OutcomeSpec, siblings: readonly string[]): PartialRule {
  const stepIndex = typeof goto === 'number' ? goto - 1 : siblings.indexOf(String(goto));
  const ending = endJob ? ({ kind: 'endJob', status: endJob } as const) : then && { kind: then };

  return {
    action: goto === undefined ? ending : { kind: 'goto', stepIndex },
    log: typeof log === 'string' || log,
    transaction,
  };
}

function targetOf(action: Action, siblings: readonly string[]): string | null {
  if (action.kind === 'goto') return siblings[action.stepIndex] ?? null;
  return action.kind === 'endJob' ? action.status : null;
}
