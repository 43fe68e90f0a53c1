import { groupBy } from '../../util/group-by.js';
import type { ScalarType } from '../../values/convert.js';
import { isDecimal } from '../../values/numbers/number.js';
import type { Value } from '../../values/value.js';
import { buildType } from '../build-type.js';
import type { BuildContext } from '../config.js';
import { checkSchema } from '../document/check-schema.js';
import { type Environment, expandSettings } from '../document/environment.js';
import { type Document, isMapping, type Place } from '../document/place.js';
import { literalAt } from '../formula-at.js';
import type { MessageType } from '../message-type.js';
import type { TaskSpec } from '../schema/workflow-schema.js';
import { type WorkflowSpec, workflowSchema } from '../schema/workflow-schema.js';
import { nameSteps } from '../steps/step-names.js';
import { buildTask } from './build-task.js';
import { findCycle } from './find-cycle.js';
import { workflowNames } from './task-names.js';
import { START, type Variable, type Workflow } from './workflow.js';

const DEFAULT_CONCURRENT = 4;
const SETTING_KEYS = ['queue', 'bind', 'schedule', 'maxConcurrent', 'timeout', 'timezone', 'retention'];

/** A workflow whose keys and values fit the schema. */
export interface CheckedWorkflow {
  readonly spec: WorkflowSpec;
  readonly queue: string;
  readonly place: Place;
  readonly isType: boolean;
}

export function checkWorkflow(document: Document, env: Environment): CheckedWorkflow | undefined {
  expandSettings(document.value, SETTING_KEYS, document.place, env);

  const spec = checkSchema(workflowSchema, document, (path) => path.join('.') === 'variables');
  return spec && { spec, queue: spec.queue ?? spec.workflow, place: document.place, isType: false };
}

/** The result is sound only if no problem was reported at the workflow's places. */
export function buildWorkflow(checked: CheckedWorkflow, context: BuildContext): Workflow {
  const { spec, place, isType } = checked;
  const variables = buildVariables(spec.variables, place.at('variables'));
  const type = typeOf(checked, variables, context);

  const sensitive = new Set(type.source.fields.flatMap((field) => (field.sensitive ? field.name : [])));
  const marked = variables.map(({ name }) => ({ name, sensitive: sensitive.has(name) }));

  const names = {
    timezone: type.timezone,
    functions: context.extensions.functions,
    secrets: context.settings.secrets,
    ...workflowNames(spec.tasks, marked),
  };
  checkTaskNames(spec.tasks, place.at('tasks'));
  if (!isType) place.origin.site = { names };
  const tasks = spec.tasks.flatMap(
    (task, index) => buildTask({ timeout: spec.timeout, ...task }, place.at('tasks', index), names, context) ?? [],
  );

  const links = tasks.flatMap(({ after }) => after);
  const linksFrom = groupBy(links, ({ from }) => from);
  refuseCycle(linksFrom, checked);

  return {
    name: spec.workflow,
    description: spec.description,
    isType,
    schedule: spec.schedule,
    maxConcurrent: spec.maxConcurrent ?? DEFAULT_CONCURRENT,
    variables,
    tasks,
    linksFrom,
    type,
  };
}

/** A task's name follows the rules for a step's, and is not `start`. */
function checkTaskNames(specs: readonly TaskSpec[], place: Place): void {
  const named = specs.map(({ name }) => ({ name }));
  nameSteps(named, place);

  const index = named.findIndex(({ name }) => name === START);
  if (index >= 0) place.at(index, 'name').report(`A task cannot be named "${START}": that is where a run begins.`);
}

function buildVariables(specs: WorkflowSpec['variables'], place: Place): Variable[] {
  return place.entries(place.withRefused(specs, null)).map(([name, spec, at]) => {
    if (!isMapping(spec)) return { name, default: literalAt(spec, at), persistent: false };
    return { name, default: literalAt(spec.default, at.at('default')), persistent: spec.persistent === true };
  });
}

function typeOf({ spec, queue, place }: CheckedWorkflow, variables: Variable[], context: BuildContext): MessageType {
  const { workflow, description, bind, timezone, retention } = spec;
  const fields = Object.fromEntries(variables.map((variable) => [variable.name, kindOf(variable.default)]));

  const typeSpec = { type: workflow, description, bind, timezone, retention, source: { fields }, steps: [] };
  const type = buildType({ spec: typeSpec, queue, place: place.at('workflow') }, context);
  return { ...type, source: { ...type.source, isOfWorkflow: true } };
}

/** What is given for a variable must be of the same kind as its default. */
function kindOf(value: Value): ScalarType {
  if (typeof value === 'number' || isDecimal(value)) return 'decimal';
  if (typeof value === 'boolean') return 'boolean';
  return typeof value === 'string' ? 'text' : 'json';
}

function refuseCycle(linksFrom: Workflow['linksFrom'], { spec, place }: CheckedWorkflow): void {
  const cycle = findCycle(new Map([...linksFrom].map(([from, links]) => [from, links.map(({ to }) => to)])));
  // A task with that name has been reported already.
  if (!cycle || cycle.includes(START)) return;

  const index = spec.tasks.findIndex(({ name }) => name === cycle[0]);
  const advice = 'For a loop, run a type that has "loops".';
  place.at('tasks', index, 'after').report(`These tasks wait for each other: ${cycle.join(' -> ')}. ${advice}`);
}
