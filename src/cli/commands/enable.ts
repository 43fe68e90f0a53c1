import type { Command } from 'commander';
import { printResult } from '../output.js';
import { withAdmin } from '../with-admin.js';

export function define(command: Command): void {
  command.argument('<type>').action(async (type: string) => {
    const result = await withAdmin(command, (admin) => admin('enable', { type }));
    printResult(command, result, [`${type} is enabled.`]);
  });
}
