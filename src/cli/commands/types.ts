import { writeFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { bodyTypesOf, tableTypesOf } from '../../authoring/body-types.js';
import { withWorkflowTypes } from '../../definition/config.js';
import { loadConfig } from '../../definition/load.js';
import { globalOptions } from '../options.js';
import { counted, printResult } from '../output.js';
import { withAnyDatabase } from '../with-admin.js';

export function define(command: Command): void {
  command
    .option('--out <file>', 'write to this file, not to standard output')
    .option('--no-tables', 'leave out the tables, and so need no database')
    .action(async ({ out, tables }: { out?: string; tables: boolean }) => {
      const { types } = withWorkflowTypes(await loadConfig(globalOptions(command).config, process.env));
      const found = tables ? await withAnyDatabase(command, (admin) => admin('listTables')) : undefined;
      const source = bodyTypesOf(types) + (found ? tableTypesOf(found, types) : '');

      if (out !== undefined) await writeFile(out, source);
      const lines =
        out === undefined ? source.trimEnd().split('\n') : [`Wrote ${counted(types.length, 'type')} to ${out}.`];
      printResult(command, { source }, lines);
    });
}
