import { resolve } from 'node:path';
import type { Command } from 'commander';
import { describeRun, howToGoOn } from '../load-reports.js';
import { printLines, printResult } from '../output.js';
import { ProgressBar } from '../progress-bar.js';
import { withAdmin } from '../with-admin.js';

interface Options {
  readonly id?: string;
  readonly from?: string;
}

export function define(command: Command): void {
  command
    .argument('<name>', 'the type')
    .argument('[file]', "JSON, JSON Lines, CSV or XML; with none, the type's table or query is read")
    .option('--id <id>', 'names the load, so that it can go on after an interruption and never runs twice')
    .option('--from <step>', 'start each row at this step')
    .action((name: string, file: string | undefined, options: Options) => runType(command, name, file, options));
}

async function runType(command: Command, type: string, file: string | undefined, options: Options): Promise<void> {
  const bar = new ProgressBar();
  let begunAs: string | undefined;

  function sayHowToGoOn(): void {
    bar.clear();
    if (begunAs !== undefined) printLines([howToGoOn(begunAs)], process.stderr);
  }

  // Postgres rolls back the part that is under way.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      sayHowToGoOn();
      process.exit(1);
    });
  }

  const summary = await withAdmin(command, (admin) =>
    admin('runLoad', {
      ...options,
      type,
      file: file && resolve(file),
      onProgress(progress) {
        if (progress.phase === 'loading') begunAs = progress.id;
        bar.show(progress);
      },
    }),
  ).catch((error: unknown) => {
    sayHowToGoOn();
    throw error;
  });

  bar.clear();
  printResult(command, summary, describeRun(summary));
  if (summary.status === 'failed') process.exitCode = 1;
}
