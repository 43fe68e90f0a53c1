import type { Command } from 'commander';
import type { PurgeRequest } from '../../admin/purge.js';
import { counted, printResult } from '../output.js';
import { withAdmin } from '../with-admin.js';

export function define(command: Command): void {
  command
    .option('--type <type>', 'of this type')
    .option('--id <ids...>', 'with these message ids')
    .option('--search <text>', 'with exactly this text in a body, a rejected row or an error')
    .option('--before <when>', 'from before a time (2027-01-31T08:00:00Z) or older than an age (30d)')
    .option('--yes', 'erase; without it, only count')
    .action(async ({ id, yes, ...choice }: PurgeRequest & { id?: string[]; yes?: boolean }) => {
      const result = await withAdmin(command, (admin) => admin('purge', { ...choice, ids: id, dryRun: !yes }));
      const { messages, rejectedRows, errors, underWay } = result;

      const what = `the content of ${counted(messages, 'message')}, ${counted(rejectedRows, 'rejected row')} and ${counted(errors, 'error')}`;
      const lines = [yes ? `Erased ${what}.` : `This would erase ${what}. Nothing is erased until you add --yes.`];
      if (underWay > 0) lines.push(`Left alone, because still waiting or retrying: ${counted(underWay, 'message')}.`);

      printResult(command, { ...result, erased: Boolean(yes) }, lines);
      if (!yes || underWay > 0 || messages + rejectedRows + errors === 0) process.exitCode = 1;
    });
}
