import { type Config, typeNamed, withWorkflowTypes } from '../definition/config.js';
import type { MessageType } from '../definition/message-type.js';
import type { Workflow } from '../definition/workflow/workflow.js';

/** What `--only` names. With none, a worker runs everything. */
type Only = readonly string[] | undefined;

/** Workflows count too. Throws for a name that is neither. */
export function chosenTypes(config: Config, only: Only): readonly MessageType[] {
  const all = withWorkflowTypes(config);
  return only?.map((name) => typeNamed(all, name)) ?? all.types;
}

export function chosenWorkflows({ workflows }: Config, only: Only): Workflow[] {
  return workflows.filter(({ name }) => only?.includes(name) ?? true);
}

/** The most connections that a worker's runs use at once, so that no message waits for one. */
export function workflowConnections(config: Config, only: Only): number {
  return chosenWorkflows(config, only).reduce((sum, workflow) => sum + connectionsOf(config, workflow), 0);
}

/** Two for each task, since a load reads on one while it writes on another, and four for the run itself. */
function connectionsOf(config: Config, { tasks, maxConcurrent }: Workflow): number {
  const called = new Set(tasks.map(({ work }) => work.kind === 'workflow' && work.name));
  const inner = config.workflows.filter(({ name }) => called.has(name)).map((each) => connectionsOf(config, each));

  return Math.min(maxConcurrent, tasks.length) * Math.max(2, ...inner) + 4;
}
