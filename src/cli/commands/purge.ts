import type { Command } from 'commander';
import type { PurgeRequest } from '../../store/purge.js';
import { counted, printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command
    .option('--type <type>', 'of this type')
    .option('--id <ids...>', 'with these message ids')
    .option('--search <text>', 'with this text, in any case, in an id, a body, a rejected row, an error or a run')
    .option('--before <when>', 'from before a time (2027-01-31T08:00:00Z) or older than an age (30d)')
    .option('--shown <token>', 'only if the choice is still the one that was counted')
    .option('--yes', 'erase; without it, only count')
    .action(async ({ id, yes, ...choice }: PurgeRequest & { id?: string[]; yes?: boolean }) => {
      const result = await perform(command, 'purge', { ...choice, ids: id, dryRun: !yes });
      const { messages, rejectedRows, errors, runs, mentions, underWay, outOfReach, shown } = result;

      const parts = [counted(messages, 'message'), counted(rejectedRows, 'rejected row'), counted(errors, 'error')];
      const what = `the content of ${parts.join(', ')} and ${counted(runs, 'workflow run')}`;
      const lines = [
        yes ? `Erased ${what}.` : `This would erase ${what}. Nothing is erased until you add --yes --shown ${shown}`,
      ];
      if (mentions > 0)
        lines.push(`Audit entries, reasons and file names that ${yes ? 'held' : 'hold'} the text: ${mentions}.`);
      if (underWay > 0) lines.push(`Left alone, because still waiting, retrying or running: ${underWay}.`);
      if (outOfReach > 0) {
        lines.push(
          `Not erased, because a persistent variable, the id of a load or a body that cannot be searched: ${outOfReach}.`,
        );
      }

      printResult(command, { ...result, erased: Boolean(yes) }, lines);
      if (!yes || underWay + outOfReach > 0 || messages + rejectedRows + errors + runs + mentions === 0)
        process.exitCode = 1;
    });
}
