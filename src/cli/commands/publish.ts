import type { Command } from 'commander';
import { UsageError } from '../../errors/usage-error.js';
import { counted, printError, printResult } from '../output.js';
import { originOf, readInput } from '../read-input.js';
import { splitJson } from '../split-json.js';
import { withAdmin } from '../with-admin.js';

const MESSAGES_AT_ONCE = 2000;

export function define(command: Command): void {
  command
    .argument('<type>')
    .argument('[file]', 'JSON values, one after another (default: standard input)')
    .option('--id <id>', 'the id of a single message (default: a new one)')
    .option('--name <name>', 'what $message.name reads (default: the type)')
    .action(async (type: string, file: string | undefined, { id, name }: { id?: string; name?: string }) => {
      const bodies = await readBodies(file);
      if (id === '') throw new UsageError('--id is empty.');
      if (id && bodies.length > 1) throw new UsageError(`--id names one message, but the input has ${bodies.length}.`);

      const ids: string[] = [];
      await withAdmin(command, async (admin) => {
        while (ids.length < bodies.length) {
          const messages = bodies.slice(ids.length, ids.length + MESSAGES_AT_ONCE).map((body) => ({ body, id }));
          ids.push(...(await admin('publish', { type, name, messages })).ids);
        }
      }).catch((error) => {
        if (ids.length > 0) printError(`The broker confirmed the first ${ids.length} of ${bodies.length} messages.`);
        throw error;
      });

      const idNote = ids.length === 1 ? ` with the id ${ids[0]}` : '';
      printResult(command, { type, ids }, [`Published ${counted(ids.length, 'message')} to ${type}${idNote}`]);
    });
}

/** All of the input is checked before any of it is sent. */
async function readBodies(file = '-'): Promise<string[]> {
  if (file === '-' && process.stdin.isTTY) throw new UsageError('Name a file of JSON values, or pipe them in.');

  const origin = originOf(file);
  const bodies = splitJson(await readInput(file), origin);
  if (bodies.length === 0) throw new UsageError(`${origin} holds no JSON value.`);
  return bodies;
}
