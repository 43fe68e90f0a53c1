import type { Command } from 'commander';
import { printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<type>')
    .option('--reason <text>', 'what `rowgate status` will show')
    .action(async (type: string, { reason }: { reason?: string }) => {
      const result = await perform(command, 'disable', { type, reason });
      printResult(command, result, [`${type} is disabled. Its messages wait for \`rowgate enable ${type}\`.`]);
    });
}
