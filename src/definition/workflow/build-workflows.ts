import type { BuildContext } from '../build-context.js';
import { buildWorkflow } from './build-workflow.js';
import { checkReferences, type Defined } from './check-references.js';
import { typeWorkflow } from './type-workflow.js';
import type { Workflow } from './workflow.js';

/** The workflows, and then one for each sequential job and scheduled type. */
export function buildWorkflows(defined: Defined, context: BuildContext): Workflow[] {
  if (context.queues) checkReferences(defined);

  return [...defined.workflows, ...defined.types.flatMap(typeWorkflow)].map((each) => buildWorkflow(each, context));
}
