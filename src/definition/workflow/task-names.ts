import type { Scope } from '../../formula/formula.js';
import type { FieldName, Names } from '../../formula/names.js';
import { NO_READS } from '../../formula/reads.js';
import type { Value } from '../../values/value.js';
import { TASK_STATUSES } from './workflow.js';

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
export function workflowNames(
  tasks: readonly { readonly name: string }[],
  variables: readonly Pick<FieldName, 'name' | 'sensitive'>[],
) {
  return {
    steps: new Map(tasks.map(({ name }, slot) => [name, { slot, columns: TASK_COLUMNS }])),
    stepsAre: 'task',
    variables: new Map(
      variables.map(({ name, sensitive = false }, slot) => [name, { slot, reads: { ...NO_READS, sensitive } }]),
    ),
    words: WORKFLOW_WORDS,
  } satisfies Partial<Names>;
}
