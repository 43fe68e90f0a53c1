import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Admin } from '../admin/operations.js';
import type { RunDetail } from '../admin/runs/find-runs.js';
import { readSettings } from '../worker/settings.js';
import { printable, printLines, printResult } from './output.js';
import { headOfRun, tableOfTasks } from './run-reports.js';

const REFRESH_MS = 250;

/**
 * Sees a run to its end, and prints it. It runs in this process, or else in the `dev` that has the database.
 * @param begin queues the run
 */
export async function followRun(
  command: Command,
  admin: Admin,
  begin: (reserved: boolean) => Promise<{ id: number }>,
): Promise<void> {
  const isHere = readSettings(process.env).databaseUrl !== undefined;
  const { id } = await begin(isHere);
  const display = new LiveTasks();

  let isHeld = isHere;
  const holding = isHere && admin('holdRunHere', { id, signal: stopSignal() }).finally(() => (isHeld = false));

  async function watch(): Promise<void> {
    while (isHere ? isHeld && display.isOn : true) {
      const run = await admin('showRun', { id });
      if (run.endedAt !== null) return;

      display.show(run);
      await sleep(REFRESH_MS);
    }
  }

  // A display that fails must not end a run that is held here.
  await Promise.all([holding, watch().catch((error: unknown) => isHere || Promise.reject(error))]).catch((error) => {
    printLines([`Run ${id} has not ended. A worker will go on with it, or: rowgate runs resume ${id}`], process.stderr);
    throw error;
  });
  display.clear();

  const run = await admin('showRun', { id });
  const advice = run.status === 'FAILED' ? [`To go on from where it failed: rowgate runs resume ${id}`] : [];
  printResult(command, run, [...tableOfTasks(run.tasks), '', ...headOfRun(run), ...advice]);
  if (run.status !== 'SUCCEEDED') process.exitCode = 1;
}

/** A second signal ends the process at once. */
function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) {
    process.once(name, () => controller.abort(new Error(`The run was stopped by ${name}.`)));
  }
  return controller.signal;
}

/** The states of a run's tasks, drawn over each other on a terminal. */
class LiveTasks {
  readonly isOn = process.stderr.isTTY;
  private drawn = 0;

  show(run: RunDetail): void {
    if (!this.isOn) return;

    const { rows, columns } = process.stderr;
    const room = Math.max((rows || 24) - 4, 1);
    const tasks = run.tasks.length <= room ? run.tasks : run.tasks.filter(({ status }) => status === 'STARTED');
    const lines = [...headOfRun(run), ...tableOfTasks(tasks.slice(0, room))];

    this.clear();
    process.stderr.write(lines.map((line) => `${printable(line).slice(0, (columns || 80) - 1)}\n`).join(''));
    this.drawn = lines.length;
  }

  clear(): void {
    if (this.drawn === 0) return;

    process.stderr.moveCursor(0, -this.drawn);
    process.stderr.clearScreenDown();
    this.drawn = 0;
  }
}
