import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Admin } from '../../admin/operations.js';
import { UsageError } from '../../errors/usage-error.js';
import { followRun } from '../follow-run.js';
import { limitHeapGrowth } from '../heap.js';
import { describeRun, howToGoOn } from '../load-reports.js';
import { namedValues } from '../options.js';
import { printLines, printResult } from '../output.js';
import { ProgressBar } from '../progress-bar.js';
import { saveStandardInput } from '../read-input.js';
import { withAdmin } from '../with-admin.js';

interface Options {
  readonly id?: string;
  readonly from?: string;
  readonly set?: Readonly<Record<string, string>>;
}

export function define(command: Command): void {
  command
    .argument('<name>', 'the type or workflow')
    .argument(
      '[file]',
      "JSON, JSON Lines, CSV or XML, or - for standard input; with none, the type's table or query is read",
    )
    .option('--id <id>', 'names the load, so that it can go on after an interruption and never runs twice')
    .option('--from <name>', 'start each row at this step, or the workflow at this task')
    .option('--set <name=value>', "sets a workflow's variable; may be repeated", namedValues('NAME=VALUE'))
    .action((name: string, file: string | undefined, options: Options) =>
      withAdmin(command, async (admin) => {
        const { workflows } = await admin('listWorkflows');
        const isWorkflow = workflows.some((workflow) => workflow.name === name && !workflow.isType);
        await (isWorkflow ? runWorkflow : runType)(command, admin, name, file, options);
      }),
    );
}

function runWorkflow(command: Command, admin: Admin, workflow: string, file: string | undefined, options: Options) {
  const { id, from, set } = options;
  if (file !== undefined || id !== undefined) {
    throw new UsageError(`"${workflow}" is a workflow, so it takes no file and no --id. --set gives it values.`);
  }
  return followRun(command, admin, (reserved) => admin('startRun', { workflow, from, set, reserved }));
}

async function runType(command: Command, admin: Admin, type: string, file: string | undefined, options: Options) {
  if (options.set) throw new UsageError(`--set is for workflows, and "${type}" is none.`);

  limitHeapGrowth();

  const bar = new ProgressBar();
  let begunAs: string | undefined;

  function sayHowToGoOn(): void {
    bar.clear();
    if (begunAs !== undefined) printLines([howToGoOn(begunAs)], process.stderr);
  }

  // Postgres rolls back the part that is under way.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => {
      sayHowToGoOn();
      process.exit(1);
    });
  }

  const summary = await admin('runLoad', {
    ...options,
    type,
    file: file === '-' ? await saveStandardInput() : file && resolve(file),
    onProgress(progress) {
      if (progress.phase === 'loading') begunAs = progress.id;
      bar.show(progress);
    },
  }).catch((error: unknown) => {
    sayHowToGoOn();
    throw error;
  });

  bar.clear();
  printResult(command, summary, describeRun(summary));
  if (summary.status === 'failed') process.exitCode = 1;
}
