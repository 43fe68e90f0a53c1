import type { Command } from 'commander';
import { printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command.argument('<type>').action(async (type: string) => {
    const result = await perform(command, 'enable', { type });
    printResult(command, result, [`${type} is enabled.`]);
  });
}
