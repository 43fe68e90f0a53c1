import { drain } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { withWorkers } from '../measure/with-workers.js';
import { perSecond, printDrain } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, ratioAtLeast, type Suite } from '../suite.js';
import { hotCounters } from '../workloads/hot-counters.js';
import { wideInsert, wideUpsert } from '../workloads/wide-upsert.js';
import type { Workload } from '../workloads/workload.js';

interface Comparison {
  readonly workload: Workload;
  readonly workers: number;
  /** For each worker, so that both sides of a comparison take about as long. */
  readonly messagesEach: number;
  /** The least ratio of their rate to one worker's. */
  readonly target: number;
}

/** A worker has one batch of a type under way, so this is its concurrency. It is low enough to leave the cores idle. */
const BATCH_SIZE = 5;

const SLOW_SCRIPT = 'export const scripts = { callOut: () => new Promise((resolve) => setTimeout(resolve, 50, {})) };';

function overSlowLink(workload: Workload): Comparison {
  const slowed = { ...workload, name: `${workload.name}-slow-link`, batchSize: BATCH_SIZE, roundTripMs: 5 };
  return { workload: slowed, workers: 4, messagesEach: 1000, target: 3 };
}

function withScript(workload: Workload): Comparison {
  const slowed = {
    ...workload,
    name: `${workload.name}-script`,
    batchSize: BATCH_SIZE,
    extensions: SLOW_SCRIPT,
    definition: workload.definition.replace('steps:', 'steps:\n  - { name: callOut, script: callOut }'),
  };
  return { workload: slowed, workers: 4, messagesEach: 400, target: 3 };
}

const COMPARISONS: readonly Comparison[] = [
  { workload: { ...hotCounters, name: 'hot-rows-workers' }, workers: 3, messagesEach: 40_000, target: 0.8 },
  ...[wideUpsert, wideInsert].map(overSlowLink),
  ...[wideUpsert, wideInsert].map(withScript),
];

export const scaling: Suite = {
  name: 'scaling',
  measurements: COMPARISONS.map((comparison) => ({
    name: comparison.workload.name,
    measure: (context) => compare(context, comparison),
  })),
};

async function compare(context: Context, { workload, workers, messagesEach, target }: Comparison): Promise<Finding[]> {
  async function rateOf(count: number): Promise<number> {
    const backlog = workload.backlog(count * (context.options.messages ?? messagesEach));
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
