import type { Command } from 'commander';
import type { RejectedChange } from '../../store/rejections/selection.js';
import { describeRecycling } from '../load-reports.js';
import { SHOWN_OPTION, unlistedLines } from '../options.js';
import { printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<type>', 'the type')
    .option('--id <ids...>', 'only the rejected rows with these ids')
    .option('--check <name>', 'only those that broke this check or constraint')
    .option('--search <text>', 'only those with this text in the reason or the row')
    .option(...SHOWN_OPTION)
    .action(async (type: string, { id, ...choice }: RejectedChange & { id?: string[] }) => {
      const summary = await perform(command, 'recycleRejected', { ...choice, type, ids: id });

      printResult(command, summary, [...describeRecycling(summary), ...unlistedLines(summary)]);
      if (summary.status === 'failed') process.exitCode = 1;
    });
}
