import type { Command } from 'commander';
import type { TypeStatus } from '../../admin/types/status.js';
import { counted, printResult, table } from '../output.js';
import { perform } from '../with-admin.js';

const HEADER = ['TYPE', 'STATE', 'QUEUED', 'RETRYING', 'WAITING', 'DEAD', 'REASON'];

export function define(command: Command): void {
  command.action(async () => {
    const status = await perform(command, 'status', {});
    const lines = table(HEADER, status.types.map(cellsOf));

    if (status.outbox > 0) lines.push('', `The outbox holds ${counted(status.outbox, 'message')}.`);
    if (status.workerProblems.length > 0) lines.push('', 'Workers are held up:', ...status.workerProblems);
    if (status.brokerProblem) {
      lines.push('', `The broker could not be asked: ${status.brokerProblem}`);
      process.exitCode = 1;
    }
    printResult(command, status, lines);
  });
}

function cellsOf(row: TypeStatus): unknown[] {
  const { type, queue, isDelivery, enabled, held, queued, retrying, waiting, dead, reason } = row;
  const state = enabled ? (held ? 'held' : 'enabled') : 'disabled';
  return [type, queue === null && !isDelivery ? 'undefined' : state, queued ?? '-', retrying, waiting, dead, reason];
}
