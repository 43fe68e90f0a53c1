import type { Formula } from '../../formula/formula.js';
import type { RetryPolicy } from '../../util/retry.js';
import type { Value } from '../../values/value.js';
import type { Script } from '../extensions.js';
import type { MessageType } from '../message-type.js';
import type { HttpStep, Named, PublishStep, ScriptStep, SqlStep } from '../step.js';

/** Where every run begins. It is no task. */
export const START = 'start';

export const TASK_STATUSES = ['NOTSTARTED', 'STARTED', 'SUCCEEDED', 'FAILED', 'SKIPPED', 'ABORTED'] as const;
export type TaskStatus = (typeof TASK_STATUSES)[number];

export interface Link {
  readonly from: string;
  readonly to: string;
  readonly on: 'success' | 'failure' | 'completion' | 'started';
  readonly condition: Formula<boolean | null> | undefined;
}

export type TaskWork =
  | { readonly kind: 'sql'; readonly step: SqlStep }
  | { readonly kind: 'publish'; readonly step: PublishStep }
  | { readonly kind: 'script'; readonly step: ScriptStep; readonly inThread: boolean }
  | { readonly kind: 'http'; readonly step: HttpStep }
  | { readonly kind: 'assign'; readonly values: readonly Named[] }
  | {
      readonly kind: 'run';
      readonly name: string;
      readonly file: Formula<string> | undefined;
      readonly from: string | undefined;
    }
  | { readonly kind: 'check'; readonly name: string; readonly remove: boolean }
  | { readonly kind: 'recycle'; readonly name: string }
  | {
      readonly kind: 'workflow';
      readonly name: string;
      readonly set: readonly Named[];
      readonly from: string | undefined;
    };

export interface Task {
  readonly name: string;
  /** Its place in the file, from 0, and in `Scope.steps`. */
  readonly slot: number;
  readonly description: string | undefined;
  readonly work: TaskWork;
  readonly after: readonly Link[];
  readonly join: 'all' | 'any';
  readonly when: Formula<boolean | null> | undefined;
  readonly before: Script | undefined;
  readonly retry: RetryPolicy;
  readonly timeoutMs: number | undefined;
  /** Set if it runs in the workflow's transaction. */
  readonly transaction: { readonly commitOnSuccess: boolean; readonly rollbackOnFailure: boolean } | undefined;
  readonly failWorkflow: boolean;
}

export interface Variable {
  readonly name: string;
  readonly default: Value;
  readonly persistent: boolean;
}

/** A checked, compiled and immutable definition of a workflow. */
export interface Workflow {
  readonly name: string;
  readonly description: string | undefined;
  /** It stands for a sequential job or a scheduled type, and runs just that type. No message starts it. */
  readonly isType: boolean;
  readonly schedule: string | undefined;
  readonly maxConcurrent: number;
  /** By slot. */
  readonly variables: readonly Variable[];
  /** By slot. */
  readonly tasks: readonly Task[];
  /** The links that leave each task, and `start`. */
  readonly linksFrom: ReadonlyMap<string, readonly Link[]>;
  /** The workflow as the engine and the queues see it: a field for each variable, and no steps. */
  readonly type: MessageType;
}

/** Whether the run fails if this task does. */
export function failsRun({ linksFrom }: Workflow, task: Task): boolean {
  return task.failWorkflow || !linksFrom.get(task.name)?.some(({ on }) => on === 'failure' || on === 'completion');
}
