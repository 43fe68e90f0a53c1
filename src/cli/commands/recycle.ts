import type { Command } from 'commander';
import { describeRecycling } from '../load-reports.js';
import { printResult } from '../output.js';
import { withAdmin } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<type>', 'the type')
    .option('--id <ids...>', 'only the rejected rows with these ids')
    .action(async (type: string, { id }: { id?: string[] }) => {
      const summary = await withAdmin(command, (admin) => admin('recycleRejected', { type, ids: id }));

      printResult(command, summary, describeRecycling(summary));
      if (summary.status === 'failed') process.exitCode = 1;
    });
}
