import { type Command, Option } from 'commander';
import type { StartRequest } from '../../admin/runs/start-run.js';
import type { RunChoice } from '../../store/workflows/find-runs.js';
import { followRun } from '../follow-run.js';
import { namedValues, positiveInteger } from '../options.js';
import { printResult } from '../output.js';
import { describeWholeRun, listOfRuns } from '../run-reports.js';
import { perform, withAdmin } from '../with-admin.js';

export function define(runs: Command): void {
  runs
    .command('list')
    .description('List runs, newest first (50 unless --limit says otherwise)')
    .option('--workflow <name>', 'of this workflow, sequential job or scheduled type')
    .addOption(new Option('--status <status>', 'in this state').choices(['waiting', 'running', 'succeeded', 'failed']))
    .option('--limit <n>', 'at most this many', positiveInteger)
    .action(async (choice: RunChoice, command: Command) => {
      const result = await perform(command, 'listRuns', choice);
      printResult(command, result, listOfRuns(result.runs));
    });

  runs
    .command('show')
    .description("Show a run's tasks with their times, and what each link gave")
    .argument('<run>', 'its number', positiveInteger)
    .action(async (id: number, _options: unknown, command: Command) => {
      const run = await perform(command, 'showRun', { id });
      printResult(command, run, describeWholeRun(run));
    });

  runs
    .command('start')
    .description('Have a worker run a workflow or a sequential job, and do not wait for it')
    .argument('<name>')
    .option('--from <task>', 'start the workflow at this task')
    .option('--set <name=value>', "sets a workflow's variable; may be repeated", namedValues('NAME=VALUE'))
    .action(async (workflow: string, options: Pick<StartRequest, 'from' | 'set'>, command: Command) => {
      const run = await perform(command, 'startRun', { ...options, workflow });
      printResult(command, run, [`Run ${run.id} is waiting for a worker. To see it: rowgate runs show ${run.id}`]);
    });

  runs
    .command('cancel')
    .description('Abort a run and cancel its statements, wherever it runs')
    .argument('<run>', 'its number', positiveInteger)
    .action(async (id: number, _options: unknown, command: Command) => {
      const run = await perform(command, 'cancelRun', { id });
      printResult(command, run, [`Run ${id} is cancelled. To go on with it: rowgate runs resume ${id}`]);
    });

  runs
    .command('resume')
    .description(
      'Go on with a run that failed, was cancelled or lost its process, repeating nothing that has committed',
    )
    .argument('<run>', 'its number', positiveInteger)
    .action((id: number, _options: unknown, command: Command) =>
      withAdmin(command, (admin) => followRun(command, admin, (reserved) => admin('resumeRun', { id, reserved }))),
    );
}
