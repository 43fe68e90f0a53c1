import { type Config, withWorkflowTypes } from '../definition/config.js';
import type { MessageType } from '../definition/message-type.js';
import { withOnlyStep } from '../definition/steps/step-builder.js';
import type { Workflow } from '../definition/workflow/workflow.js';
import type { Formula } from '../formula/formula.js';
import { NO_READS } from '../formula/reads.js';
import { addRunByMessageText, storedJson } from '../store/workflows/runs.js';

/**
 * The config with one more type for each workflow, whose only step adds a run. So a message starts a run exactly once,
 * and the broker has let go of it long before the run ends.
 */
export function withStarters(config: Config, schema: string): Config {
  return withWorkflowTypes(config, (workflow) => starterOf(workflow, schema));
}

function starterOf({ name, type }: Workflow, schema: string): MessageType {
  const { location } = type;
  const param = (key: string, evaluate: Formula['evaluate']) => ({
    name: key,
    location,
    formula: { text: key, reads: NO_READS, evaluate },
  });

  const params = [
    param('workflow', () => name),
    param('variables', ({ fields }) => storedJson(fields)),
    param('messageId', ({ message }) => message.id),
  ];
  return withOnlyStep(type, 'start', { kind: 'sql', text: addRunByMessageText(schema), params, arrays: new Set() });
}
