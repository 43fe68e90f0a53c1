import type { Command } from 'commander';
import { positiveInteger } from '../options.js';
import { printResult, table } from '../output.js';
import { withAdmin } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<value>', 'an id, a tracked value, or text in a kept body')
    .option('--bodies', 'search the bodies even if an id or a tracked value matches and many are kept')
    .option('--limit <n>', 'the newest so many (default: 100)', positiveInteger)
    .action(async (value: string, { bodies, limit }: { bodies?: boolean; limit?: number }) => {
      const result = await withAdmin(command, (admin) => admin('findMessages', { value, bodies, limit }));
      const { total, messages, searchedBodies } = result;

      const rows = messages.map(({ updatedAt, type, id, status, foundBy, tracked, reason }) => {
        const keys = tracked.map((each) => `${each.name}=${each.value}`).join(' ');
        return [updatedAt.replace(/\.\d+/, ''), type, id, status, foundBy, keys, reason];
      });
      const lines =
        total > 0
          ? table(['WHEN', 'TYPE', 'ID', 'STATUS', 'FOUND BY', 'TRACKED', 'REASON'], rows)
          : ['No message on record has this id or tracked value, and no kept body holds it.'];
      if (total > rows.length) lines.push(`These are the newest ${rows.length} of ${total}. Raise --limit for more.`);
      if (!searchedBodies) lines.push('The kept bodies were not searched. Add --bodies for that.');

      printResult(command, result, lines);
    });
}
