import type { Command } from 'commander';
import { printResult } from '../output.js';
import { perform } from '../with-admin.js';

export function define(command: Command): void {
  command.action(async () => {
    const { from, to } = await perform(command, 'upgradeSchema', {});
    const line =
      from === to ? `The schema is up to date, at version ${to}.` : `Migrated from version ${from} to ${to}.`;
    printResult(command, { from, to }, [line]);
  });
}
