import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { bodyTypesOf } from '../../authoring/body-types.js';
import { loadConfig } from '../../definition/load.js';
import { withWorkflowTypes } from '../../definition/workflow/receivers.js';
import { globalOptions } from '../options.js';
import { counted, printResult } from '../output.js';

export function define(command: Command): void {
  command
    .option('--out <file>', 'write to this file, not to standard output')
    .action(async ({ out }: { out?: string }) => {
      const { types } = withWorkflowTypes(await loadConfig(globalOptions(command).config, process.env));
      const source = bodyTypesOf(types);

      if (out !== undefined) await writeFile(out, source);
      const lines =
        out === undefined ? source.trimEnd().split('\n') : [`Wrote ${counted(types.length, 'type')} to ${out}.`];
      printResult(command, { source }, lines);
    });
}
