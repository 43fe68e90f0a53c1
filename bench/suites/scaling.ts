import { drain } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { withWorkers } from '../measure/with-workers.js';
import { perSecond, printDrain } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, ratioAtLeast, type Suite } from '../suite.js';
import { hotCounters } from '../workloads/hot-counters.js';
import { orderFlow } from '../workloads/order-flow.js';
import { onSlowDisk } from '../workloads/order-variants.js';
import type { Workload } from '../workloads/workload.js';

interface Comparison {
  readonly workload: Workload;
  readonly workers: number;
  /** For one worker and for all of them, so that both take about as long, and each worker has warmed up in the untimed part. */
  readonly messages: readonly [number, number];
  /** The least ratio of their rate to one worker's. */
  readonly target: number;
}

const COMPARISONS: readonly Comparison[] = [
  { workload: { ...orderFlow, name: 'order-flow-workers' }, workers: 3, messages: [150_000, 150_000], target: 0.9 },
  { workload: { ...hotCounters, name: 'hot-rows-workers' }, workers: 3, messages: [150_000, 150_000], target: 0.9 },
  {
    workload: { ...onSlowDisk, name: 'slow-disk-workers', connections: 10 },
    workers: 4,
    messages: [50_000, 200_000],
    target: 3,
  },
];

export const scaling: Suite = {
  name: 'scaling',
  measurements: COMPARISONS.map((comparison) => ({
    name: comparison.workload.name,
    measure: (context) => compare(context, comparison),
  })),
};

async function compare(context: Context, { workload, workers, messages, target }: Comparison): Promise<Finding[]> {
  async function rateOf(count: number): Promise<number> {
    const backlog = workload.backlog(context.options.messages ?? messages[count === 1 ? 0 : 1]);
    const result = await withTrial(context, { side: rowgate, workload }, (trial) =>
      drain(withWorkers(trial, count), backlog),
    );
    printDrain(count === 1 ? '1 worker' : `${count} workers`, result);
    return result.rate;
  }

  const alone: number[] = [];
  const together: number[] = [];
  for (let run = 0; run < context.options.runs; run++) {
    alone.push(await rateOf(1));
    together.push(await rateOf(workers));
  }

  return [
    { what: `${workload.name}: 1 worker`, figure: perSecond(median(alone)) },
    ratioAtLeast(`${workload.name}: ${workers} workers to 1`, medianRatio(together, alone), target),
  ];
}
