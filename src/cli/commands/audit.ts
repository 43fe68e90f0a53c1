import type { Command } from 'commander';
import { printResult, table } from '../output.js';
import { positiveInteger } from '../parse-option.js';
import { withAdmin } from '../with-admin.js';

export function define(command: Command): void {
  command.option('--limit <n>', 'at most this many (default: 50)', positiveInteger).action(async (options) => {
    const result = await withAdmin(command, (admin) => admin('listAudit', options));
    const rows = result.entries.map(({ at, actor, action, type, affected, detail }) => {
      return [at.replace(/\.\d+/, ''), actor, action, type, affected, JSON.stringify(detail)];
    });

    const header = ['WHEN', 'WHO', 'ACTION', 'TYPE', 'COUNT', 'DETAIL'];
    printResult(command, result, rows.length > 0 ? table(header, rows) : ['No operator has changed anything yet.']);
  });
}
