import type { Command } from 'commander';
import type { CheckOptions } from '../../checks/run-check.js';
import { describeCheckResult } from '../load-reports.js';
import { printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<name>', 'the static check')
    .option('--only <check>', 'just this one of its checks or constraints')
    .option('--remove', 'move the rows that are found from the table to the rejected rows')
    .action(async (check: string, options: CheckOptions) => {
      const result = await perform(command, 'runStaticCheck', { ...options, check });

      printResult(command, result, describeCheckResult(result));
      if (result.rejected > 0) process.exitCode = 1;
    });
}
