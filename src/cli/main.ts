#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { DefinitionError } from '../definition/definition-error.js';
import { errorText, framesOf } from '../errors/error-text.js';
import { Conflict, UsageError } from '../errors/usage-error.js';
import { COMMANDS } from './commands.js';
import { printError } from './output.js';

async function run(args: readonly string[]): Promise<void> {
  const { version, description } = createRequire(import.meta.url)('../../package.json');
  const program = new Command('rowgate')
    .description(description)
    .version(version)
    .option('-c, --config <dir>', 'the config folder', 'config')
    .option('--json', 'print JSON, for programs')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();

  for (const [name, summary] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (args.includes(name)) (await import(`./commands/${name}.js`)).define(command);
  }
  await program.parseAsync(args, { from: 'user' });
}

function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Conflict) return 1;
  return error instanceof UsageError || error instanceof DefinitionError ? 2 : 1;
}

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

// As when a timer in a user's extensions throws.
process.on('uncaughtException', (error) => {
  printError([errorText(error), ...framesOf(error)].join('\n  '));
  process.exit(1);
});

try {
  await run(process.argv.slice(2));
} catch (error) {
  // Commander has printed its own.
  if (!(error instanceof CommanderError)) printError(error);
  process.exitCode = exitCodeOf(error);
}

// A user's extensions may hold timers or connections that would keep the process alive.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
