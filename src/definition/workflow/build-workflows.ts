import type { BuildContext } from '../build-context.js';
import { buildWorkflow } from './build-workflow.js';
import { checkReferences, type Defined } from './check-references.js';
import { scheduledType } from './scheduled-type.js';
import type { Workflow } from './workflow.js';

/** The workflows, and then one for each type that has a schedule. */
export function buildWorkflows(defined: Defined, context: BuildContext): Workflow[] {
  if (context.queues) checkReferences(defined);

  return [...defined.workflows, ...defined.types.flatMap(scheduledType)].map((each) => buildWorkflow(each, context));
}
