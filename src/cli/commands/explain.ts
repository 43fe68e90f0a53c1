import type { Command } from 'commander';
import { typeNamed, withWorkflowTypes } from '../../definition/config.js';
import { loadConfig } from '../../definition/load.js';
import { explanationText } from '../../plan/explain/explanation-text.js';
import { mermaidOf, mermaidOfWorkflow } from '../../plan/explain/mermaid.js';
import { globalOptions } from '../options.js';
import { printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<type>')
    .option('--mermaid', 'print the flow of a type or a workflow as a Mermaid diagram instead')
    .action(async (type: string, options: { mermaid?: boolean }) => {
      if (options.mermaid) {
        const config = await loadConfig(globalOptions(command).config, process.env);
        const workflow = config.workflows.find(({ name, isType }) => name === type && !isType);
        const lines = workflow ? mermaidOfWorkflow(workflow) : mermaidOf(typeNamed(withWorkflowTypes(config), type));
        return printResult(command, { mermaid: lines.join('\n') }, lines);
      }

      const explanation = await perform(command, 'explainType', { type });
      printResult(command, explanation, explanationText(explanation));
    });
}
