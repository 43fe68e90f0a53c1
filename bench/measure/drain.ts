import { startProxy } from '../../test/support/proxy.js';
import type { Message } from '../workloads/workload.js';
import { checkResult } from './check-result.js';
import { cpuWatch, peakMebibytes } from './processes.js';
import { percentile } from './statistics.js';
import { type Trial, untilSucceeded } from './trial.js';

/** The share of a backlog that goes untimed, on every side, while the worker starts and warms up. */
export const WARM_UP = 0.2;

export interface Drain {
  /** Messages a second. */
  readonly rate: number;
  /** From the first commit to the last. */
  readonly cpuSeconds: Readonly<Record<string, number | undefined>>;
  /** The worker's. Undefined except on Linux. */
  readonly peakMebibytes: number | undefined;
}

/**
 * Queues the backlog, has the worker empty it, and checks what it left.
 * @param whenWarm runs beside the worker, from about the first message that is timed
 */
export async function drain(
  trial: Trial,
  backlog: readonly Message[],
  whenWarm?: () => Promise<unknown>,
): Promise<Drain> {
  const { site, side, workload } = trial;
  const successes = backlog.filter(({ fate }) => fate === undefined).length;

  await side.enqueue(site, backlog);
  // Otherwise one side might pay for writing out what the set-up, or the side before it, left in memory.
  await site.sql('checkpoint');

  const link = workload.roundTripMs ? await startProxy(site.database.url) : undefined;
  try {
    link?.delay(workload.roundTripMs as number);
    const worker = await trial.start(link?.url);
    await untilSucceeded(trial, worker, 1);

    const watches = Object.entries({ worker, Postgres: trial.postgres, broker: trial.broker }).flatMap(
      ([name, process]) => (process ? [[name, cpuWatch(process.pid)] as const] : []),
    );
    if (whenWarm) await untilSucceeded(trial, worker, successes * WARM_UP);
    await Promise.all([whenWarm?.(), untilSucceeded(trial, worker, successes, true)]);
    const cpuSeconds = Object.fromEntries(watches.map(([name, read]) => [name, read()]));

    const peak = process.platform === 'linux' ? peakMebibytes(worker.pid) : undefined;

    await checkResult(trial, worker, backlog);
    const rate = ((await successesPerSecond(trial)) * backlog.length) / successes;
    return { rate, cpuSeconds, peakMebibytes: peak };
  } finally {
    await link?.close();
  }
}

/**
 * By the times in the side's own id records. Each is the start of a transaction, so the span from one to another holds
 * the work of the first and not that of the last.
 */
async function successesPerSecond({ site, side }: Trial): Promise<number> {
  const { rows } = await site.sql(`select extract(epoch from at)::float8 as at from (${side.successes}) s order by 1`);
  const times: number[] = rows.map(({ at }) => at);

  const warm = percentile(times, WARM_UP);
  const end = times.at(-1) as number;
  const timed = times.filter((time) => time >= warm && time < end);
  if (timed.length === 0) throw new Error('The backlog went in too few transactions to be timed. Raise --messages.');
  return timed.length / (end - (timed[0] as number));
}
