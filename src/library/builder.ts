import type { z } from 'zod';
import type { sharedStepsSchema } from '../definition/schema/shared-steps-schema.js';
import type { stepSchema } from '../definition/schema/step-schema.js';
import type { typeSchema } from '../definition/schema/type-schema.js';
import type { workflowSchema } from '../definition/schema/workflow-schema.js';
import { STEP_KEYS, TASK_KEYS } from '../definition/steps/operation-kind.js';

export type TypeDefinition = z.input<typeof typeSchema>;
export type StepDefinition = z.input<typeof stepSchema>;
export type SharedStepsDefinition = z.input<typeof sharedStepsSchema> & { sharedSteps: string };
export type WorkflowDefinition = z.input<typeof workflowSchema>;
export type TaskDefinition = WorkflowDefinition['tasks'][number];
export type LinkDefinition = Exclude<NonNullable<TaskDefinition['after']>[number], string>;

type KeysByKind = Readonly<Record<string, readonly string[]>>;

/** The keys that go with one kind of step or task. */
type Options<Definition, Keys extends KeysByKind, Kind extends keyof Keys> = Omit<
  Definition,
  'name' | keyof Keys | Exclude<Keys[keyof Keys][number], Keys[Kind][number]>
>;

type Makers<Definition, Keys extends KeysByKind> = {
  [Kind in keyof Keys & keyof Definition]: (
    name: string,
    subject: NonNullable<Definition[Kind]>,
    options?: Options<Definition, Keys, Kind>,
  ) => Definition;
};

function makersOf(keys: KeysByKind): unknown {
  const makerOf = (kind: string) => (name: string, subject: unknown, options?: object) => ({
    name,
    [kind]: subject,
    ...options,
  });
  return Object.fromEntries(Object.keys(keys).map((kind) => [kind, makerOf(kind)]));
}

/** Makes a step from its name, what would stand under the operation's key, and its other keys. */
export const step = makersOf(STEP_KEYS) as Makers<StepDefinition, typeof STEP_KEYS>;

/** Makes a task from its name, what would stand under the key of its kind, and its other keys. */
export const task = makersOf(TASK_KEYS) as Makers<TaskDefinition, typeof TASK_KEYS>;

/** An entry for a task's `after`. */
export function link(from: TaskDefinition | string, options?: Omit<LinkDefinition, 'task'>): LinkDefinition {
  return { task: typeof from === 'string' ? from : from.name, ...options };
}

/** A type, as a file in `types/` would give it. Export it from `definitions.ts` in the config folder. */
export function defineType(name: string, definition: Omit<TypeDefinition, 'type'>): TypeDefinition {
  return { type: name, ...definition };
}

/** Shared steps, as a file in `steps/` would give them. Export them from `definitions.ts` in the config folder. */
export function defineSteps(name: string, definition: z.input<typeof sharedStepsSchema>): SharedStepsDefinition {
  return { sharedSteps: name, ...definition };
}

/**
 * A workflow, as a file in `workflows/` would give it. Export it from `definitions.ts` in the config folder.
 *
 * ```ts
 * const load = task.run('load', 'employee.import', { file: 'employees.csv' });
 * const alert = task.publish('alert', 'ops.alert', { after: [link(load, { on: 'failure' })] });
 * export const nightly = defineWorkflow('nightly', { schedule: '0 2 * * *', tasks: [load, alert] });
 * ```
 */
export function defineWorkflow(name: string, definition: Omit<WorkflowDefinition, 'workflow'>): WorkflowDefinition {
  return { workflow: name, ...definition };
}
