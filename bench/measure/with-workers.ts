import type { Site } from '../../test/support/site.js';
import { until } from '../../test/support/wait.js';
import type { Worker } from '../sides/side.js';
import { TYPE } from '../workloads/workload.js';
import type { Trial } from './trial.js';

/** The trial, with this many Rowgate workers in place of one. None takes a message until all have started. */
export function withWorkers(trial: Trial, count: number): Trial {
  async function start(databaseUrl?: string): Promise<Worker> {
    await switchType(trial.site, 'disable');
    const workers: Worker[] = [];
    while (workers.length < count) workers.push(await trial.start(databaseUrl));

    await until('every worker has started', () => workers.every(({ output }) => output.includes('is disabled')));
    await switchType(trial.site, 'enable');
    return asOne(workers);
  }
  return { ...trial, start };
}

async function switchType(site: Site, command: 'enable' | 'disable'): Promise<void> {
  const { code, stderr } = await site.cli([command, TYPE]);
  if (code !== 0) throw new Error(`rowgate ${command} failed:\n${stderr}`);
}

/** It has the first worker's process id, so the CPU time that is measured is that of one worker. */
function asOne(workers: readonly Worker[]): Worker {
  return {
    pid: (workers[0] as Worker).pid,
    get exit() {
      return workers.find(({ exit }) => exit !== undefined)?.exit;
    },
    get output() {
      return workers.map(({ output }) => output).join('\n');
    },
    stop: async () => (await Promise.all(workers.map((worker) => worker.stop()))).find((exit) => exit !== 0) ?? 0,
  };
}
