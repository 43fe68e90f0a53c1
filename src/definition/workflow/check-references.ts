import { unknownName } from '../../values/nearest.js';
import type { CheckedType } from '../build-type.js';
import { describeLocation } from '../definition-error.js';
import type { Place } from '../document/place.js';
import type { TaskSpec } from '../schema/workflow-schema.js';
import type { CheckedWorkflow } from './build-workflow.js';
import { findCycle } from './find-cycle.js';
import { needsFile } from './type-workflow.js';

export interface Defined {
  readonly types: readonly CheckedType[];
  readonly checks: readonly string[];
  readonly workflows: readonly CheckedWorkflow[];
}

/** Reports what the workflows get wrong about the other definitions, all of which must have been read. */
export function checkReferences(defined: Defined): void {
  for (const workflow of defined.workflows) {
    checkNameAndQueue(workflow, defined);
    for (const [index, task] of workflow.spec.tasks.entries()) {
      checkTask(task, workflow.place.at('tasks', index), defined);
    }
  }
  refuseRecursion(defined.workflows);
}

function checkNameAndQueue(workflow: CheckedWorkflow, { types, workflows }: Defined): void {
  const { spec, queue, place } = workflow;
  const others = [
    ...types.map((type) => ({ ...type, name: type.spec.type })),
    ...workflows.slice(0, workflows.indexOf(workflow)).map((other) => ({ ...other, name: other.spec.workflow })),
  ];
  const namesake = others.find((other) => other.name === spec.workflow);
  const sharer = others.find((other) => other.queue === queue);

  if (namesake) {
    const where = describeLocation(namesake.place.location);
    place.at('workflow').report(`"${spec.workflow}" is already defined at ${where}.`);
  } else if (sharer) {
    const at = place.at(spec.queue === undefined ? 'workflow' : 'queue');
    at.report(`"${sharer.name}" reads the queue "${queue}" too. A workflow needs a queue of its own.`);
  }
}

function checkTask(task: TaskSpec, place: Place, { types, checks, workflows }: Defined): void {
  function expect(key: 'run' | 'recycle' | 'check' | 'workflow' | 'from', what: string, known: readonly string[]) {
    const name = task[key];
    if (name !== undefined && !known.includes(name)) place.at(key).report(unknownName(what, name, known));
  }

  const typeNames = types.map(({ spec }) => spec.type);
  const workflowNames = workflows.map(({ spec }) => spec.workflow);
  expect('run', 'type', typeNames);
  expect('recycle', 'type', typeNames);
  expect('check', 'check', checks);
  expect('workflow', 'workflow', workflowNames);

  const type = types.find(({ spec }) => spec.type === task.run)?.spec;
  if (type) expect('from', 'step', namesOf(type.steps));
  if (type && needsFile(type) && !place.has('file') && task.file === undefined) {
    place.at('run').report(`The type "${type.type}" has no source.table or source.query, so the task needs a "file".`);
  }

  const called = workflows.find(({ spec }) => spec.workflow === task.workflow)?.spec;
  if (!called) return;

  expect('from', 'task', namesOf(called.tasks));
  const variables = Object.keys(called.variables ?? {});
  for (const [name, , at] of place.at('set').entries(task.set)) {
    if (!variables.includes(name)) at.reportKey(unknownName('variable', name, variables));
  }
}

function namesOf(specs: readonly { readonly name: string }[]): string[] {
  return specs.map(({ name }) => name);
}

function refuseRecursion(workflows: readonly CheckedWorkflow[]): void {
  const calls = workflows.map(
    ({ spec }) => [spec.workflow, spec.tasks.flatMap((task) => task.workflow ?? [])] as const,
  );
  const cycle = findCycle(new Map(calls));
  if (!cycle) return;

  const first = workflows.find(({ spec }) => spec.workflow === cycle[0]);
  first?.place.at('workflow').report(`These workflows run each other without end: ${cycle.join(' -> ')}.`);
}
