import type { Command } from 'commander';
import { UsageError } from '../../errors/usage-error.js';
import { globalOptions } from '../options.js';
import { counted, printable, printError, printLines } from '../output.js';
import { inputName, streamInput } from '../read-input.js';
import { splitJson } from '../split-json.js';
import { Spool } from '../spool.js';
import { withAdmin } from '../with-admin.js';

interface Options {
  readonly id?: string;
  readonly name?: string;
}

export function define(command: Command): void {
  command
    .argument('<type>')
    .argument('[file]', 'JSON values, one after another (default: standard input)')
    .option('--id <id>', 'the id of a single message (default: a new one)')
    .option('--name <name>', 'what $message.name reads (default: the type)')
    .action(async (type: string, file: string | undefined, options: Options) => {
      const [bodies, ids] = [new Spool(), new Spool()];

      try {
        await readBodies(file ?? '-', bodies);
        await send(command, type, options, bodies, ids);
        await (globalOptions(command).json ? printJson : printSummary)(type, ids);
      } finally {
        await Promise.all([bodies.close(), ids.close()]);
      }
    });
}

/** All of the input is checked before any of it is sent. */
async function readBodies(file: string, bodies: Spool): Promise<void> {
  if (file === '-' && process.stdin.isTTY) throw new UsageError('Name a file of JSON values, or pipe them in.');

  const origin = inputName(file);
  for await (const values of splitJson(streamInput(file), origin)) await bodies.add(values);
  if (bodies.count === 0) throw new UsageError(`${origin} holds no JSON value.`);
}

async function send(command: Command, type: string, { id, name }: Options, bodies: Spool, ids: Spool): Promise<void> {
  if (id === '') throw new UsageError('--id is empty.');
  if (id && bodies.count > 1) throw new UsageError(`--id names one message, but the input has ${bodies.count}.`);

  let confirmed = 0;
  await withAdmin(command, async (admin) => {
    for await (const page of bodies.pages()) {
      const sent = await admin('publish', { type, name, messages: page.map((body) => ({ body, id })) });
      confirmed += page.length;
      await ids.add(sent.ids);
    }
  }).catch((error) => {
    if (confirmed > 0) printError(`The broker confirmed the first ${confirmed} of ${bodies.count} messages.`);
    throw error;
  });
}

async function printSummary(type: string, ids: Spool): Promise<void> {
  let idNote = '';
  if (ids.count === 1) for await (const [id] of ids.pages()) idNote = ` with the id ${id}`;
  printLines([`Published ${counted(ids.count, 'message')} to ${type}${idNote}`]);
}

/** One line, written page by page. */
async function printJson(type: string, ids: Spool): Promise<void> {
  let lead = `{"type":${JSON.stringify(type)},"ids":[`;

  for await (const page of ids.pages()) {
    await new Promise((resolve) => process.stdout.write(printable(lead + JSON.stringify(page).slice(1, -1)), resolve));
    lead = ',';
  }
  printLines([']}']);
}
