import { drain } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { withWorkers } from '../measure/with-workers.js';
import { perSecond, printDrain } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, ratioAtLeast, type Suite } from '../suite.js';
import { hotCounters } from '../workloads/hot-counters.js';
import { orderFlow } from '../workloads/order-flow.js';
import { onBullmq } from '../workloads/order-variants.js';
import type { Workload } from '../workloads/workload.js';

interface Comparison {
  readonly name: string;
  readonly workload: Workload;
  readonly key: string;
  readonly workers: number;
}

const MESSAGES = 20_000;
const LEAST_RATIO = 0.5;

const COMPARISONS: readonly Comparison[] = [
  { name: 'ordered-many-keys', workload: orderFlow, key: 'orderNo', workers: 1 },
  { name: 'ordered-hot-keys', workload: hotCounters, key: 'counter', workers: 1 },
  { name: 'ordered-one-key', workload: orderFlow, key: `"'all'"`, workers: 1 },
  { name: 'ordered-bullmq', workload: onBullmq, key: 'orderNo', workers: 1 },
  { name: 'ordered-three-workers', workload: orderFlow, key: 'orderNo', workers: 3 },
];

export const ordered: Suite = {
  name: 'ordered',
  measurements: COMPARISONS.map((comparison) => ({
    name: comparison.name,
    measure: (context) => compare(context, comparison),
  })),
};

async function compare(context: Context, { name, workload, key, workers }: Comparison): Promise<Finding[]> {
  const backlog = workload.backlog(context.options.messages ?? MESSAGES);

  async function rateOf(label: string, definition: string): Promise<number> {
    const result = await withTrial(context, { side: rowgate, workload: { ...workload, definition } }, (trial) =>
      drain(withWorkers(trial, workers), backlog),
    );
    printDrain(label, result);
    return result.rate;
  }

  const plain: number[] = [];
  const keyed: number[] = [];
  for (let run = 0; run < context.options.runs; run++) {
    plain.push(await rateOf('unordered', workload.definition));
    keyed.push(await rateOf('ordered', `key: ${key}\n${workload.definition}`));
  }

  return [
    { what: name, figure: perSecond(median(keyed)) },
    ratioAtLeast(`${name}: to the same type with no key`, medianRatio(keyed, plain), LEAST_RATIO),
  ];
}
