import type { Command } from 'commander';
import type { Admin } from '../../admin/operations.js';
import type { FindRequest, Found } from '../../store/search/find.js';
import { globalOptions, positiveInteger } from '../options.js';
import { printLines, printResult, table } from '../output.js';
import { withAdmin } from '../with-admin.js';

export function define(command: Command): void {
  command
    .argument('<value>', 'an id, a tracked value, or text in a kept body')
    .option('--bodies', 'search the bodies even if an id or a tracked value matches and many are kept')
    .option('--limit <n>', 'the newest so many (default: 100)', positiveInteger)
    .action((value: string, { bodies, limit }: { bodies?: boolean; limit?: number }) =>
      withAdmin(command, async (admin) => {
        const request = { value, bodies, limit };
        if (globalOptions(command).json) printResult(command, await admin('findMessages', request), []);
        else await printAsFound(admin, request);
      }),
    );
}

/** What the indexes give is printed before many bodies are read. */
async function printAsFound(admin: Admin, { bodies, ...request }: FindRequest): Promise<void> {
  const first = await admin('findMessages', { ...request, quick: true });
  printLines(first.total > 0 ? listOf(first) : ['No message on record has this id or tracked value.']);
  if (first.searchedBodies) return printLines(notesOnBodies(first));
  if (first.total > 0 && !bodies) return printLines(['The kept bodies were not searched. Add --bodies for that.']);

  printLines(['Searching the kept bodies…']);
  const all = await admin('findMessages', { ...request, bodies: true });
  const isSameList = all.total === first.total && all.total > 0;
  if (all.total > 0) printLines(isSameList ? ['No other message was found.'] : listOf(all));
  printLines(notesOnBodies(all));
}

function listOf({ total, messages }: Found): string[] {
  const rows = messages.map(({ updatedAt, type, id, status, foundBy, tracked, reason, rejectedRows }) => {
    const keys = tracked.map((each) => `${each.name}=${each.value}`).join(' ');
    const why = status === 'succeeded' && rejectedRows > 0 ? `Rows still rejected: ${rejectedRows}` : reason;
    return [updatedAt.replace(/\.\d+/, ''), type, id, status, foundBy, keys, why];
  });

  const lines = table(['WHEN', 'TYPE', 'ID', 'STATUS', 'FOUND BY', 'TRACKED', 'REASON'], rows);
  if (total > rows.length) lines.push(`These are the newest ${rows.length} of ${total}. Raise --limit for more.`);
  return lines;
}

function notesOnBodies({ total, unreadable }: Found): string[] {
  if (unreadable > 0) return [`Bodies that cannot be unpacked, and were not searched: ${unreadable}.`];
  return total === 0 ? ['No kept body holds it.'] : [];
}
