import type { Scope } from '../../formula/formula.js';
import type { FieldName, Names, StepName } from '../../formula/names.js';
import { NO_READS } from '../../formula/reads.js';
import type { Value } from '../../values/value.js';
import type { Place } from '../document/place.js';
import type { TaskSpec } from '../schema/workflow-schema.js';
import { nameSteps } from '../steps/step-names.js';
import { START, TASK_STATUSES } from './workflow.js';

export const TASK_COLUMNS = [
  'Status',
  'StartTime',
  'EndTime',
  'ErrorCode',
  'ErrorMsg',
  'SuccessRows',
  'FailedRows',
  'Result',
] as const;

/** What `$task` reads. */
export type TaskColumns = Readonly<Record<(typeof TASK_COLUMNS)[number], Value>>;

export const WORKFLOW_WORDS = new Map<string, (scope: Scope) => Value>([
  ...TASK_STATUSES.map((status) => [status, () => status] as const),
  ['WORKFLOWSTARTTIME', (scope) => scope.message.timestamp],
]);

/** What the formulas of a workflow may name, beside functions. */
export function taskNames(
  specs: readonly TaskSpec[],
  place: Place,
  variables: readonly Pick<FieldName, 'name' | 'sensitive'>[],
): Pick<Names, 'steps' | 'stepsAre' | 'variables' | 'words'> {
  const reserved = specs.findIndex(({ name }) => name === START);
  if (reserved >= 0)
    place.at(reserved, 'name').report(`A task cannot be named "${START}": that is where a run begins.`);

  const steps = new Map<string, StepName>();
  const named = specs.map(({ name }) => ({ name }));
  for (const [name, { slot }] of nameSteps(named, place)) steps.set(name, { slot, columns: TASK_COLUMNS });

  return {
    steps,
    stepsAre: 'task',
    variables: new Map(
      variables.map(({ name, sensitive = false }, slot) => [name, { slot, reads: { ...NO_READS, sensitive } }]),
    ),
    words: WORKFLOW_WORDS,
  };
}
