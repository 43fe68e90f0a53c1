import type { Command } from 'commander';
import type { AuditEntry } from '../../store/audit.js';
import { positiveInteger } from '../options.js';
import { printResult, table } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command
    .option('--limit <n>', 'at most this many (default: 50 entries, or all that an entry touched)', positiveInteger)
    .option('--entry <n>', 'list the messages and rows that this entry touched', positiveInteger)
    .action(({ entry, limit }) => (entry ? listItems(command, entry, limit) : listEntries(command, limit)));
}

async function listEntries(command: Command, limit: number | undefined): Promise<void> {
  const result = await perform(command, 'listAudit', { limit });
  const rows = result.entries.map((entry) => {
    const { id, at, actor, action, type, affected, detail } = entry;
    return [id, at.replace(/\.\d+/, ''), actor, action, type, affected, touchedBy(entry), JSON.stringify(detail)];
  });

  const header = ['ENTRY', 'WHEN', 'WHO', 'ACTION', 'TYPE', 'COUNT', 'WHICH', 'DETAIL'];
  printResult(command, result, rows.length > 0 ? table(header, rows) : ['No operator has changed anything yet.']);
}

function touchedBy({ items, affected }: AuditEntry): string {
  const names = items.map(({ id, row }) => (row === null ? id : `${id} row ${row}`));
  return [...names, ...(items.length > 0 && items.length < (affected ?? 0) ? ['…'] : [])].join(', ');
}

async function listItems(command: Command, entry: number, limit: number | undefined): Promise<void> {
  const result = await perform(command, 'listAuditItems', { entry, limit });
  const rows = result.items.map(({ type, id, row }) => [type, id, row]);
  printResult(command, result, rows.length > 0 ? table(['TYPE', 'ID', 'ROW'], rows) : ['This entry names no message.']);
}
