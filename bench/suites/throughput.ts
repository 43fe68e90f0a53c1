import { drain } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { perSecond, printDrain } from '../report.js';
import { graphile, handWritten } from '../sides/baselines.js';
import { rowgate } from '../sides/rowgate.js';
import type { Side } from '../sides/side.js';
import { type Context, type Finding, ratioAtLeast, type Suite } from '../suite.js';
import { hotCounters } from '../workloads/hot-counters.js';
import { orderFlow } from '../workloads/order-flow.js';
import { orderLines } from '../workloads/order-lines.js';
import * as variants from '../workloads/order-variants.js';
import { wideUpsert } from '../workloads/wide-upsert.js';
import type { Workload } from '../workloads/workload.js';

interface Comparison {
  readonly workload: Workload;
  readonly messages: number;
  /** The least ratio of Rowgate's rate to the hand-written worker's. */
  readonly target: number;
  readonly peer?: Side;
}

const COMPARISONS: readonly Comparison[] = [
  { workload: orderFlow, messages: 40_000, target: 7, peer: graphile },
  { workload: variants.onBullmq, messages: 20_000, target: 3.5 },
  { workload: wideUpsert, messages: 50_000, target: 5 },
  { workload: orderLines, messages: 10_000, target: 5 },
  { workload: hotCounters, messages: 10_000, target: 2.5 },
  { workload: variants.withFailures, messages: 20_000, target: 3 },
  { workload: variants.withLateFailures, messages: 20_000, target: 3 },
  { workload: variants.withRetries, messages: 20_000, target: 3 },
  { workload: variants.commitPerStep, messages: 8000, target: 2 },
  { workload: variants.asSqlSteps, messages: 20_000, target: 3 },
  { workload: variants.withTriggers, messages: 40_000, target: 6 },
  { workload: variants.withDynamicTrigger, messages: 20_000, target: 0.8 },
  { workload: variants.withDeferredKeys, messages: 40_000, target: 5 },
  { workload: variants.overSlowLink, messages: 10_000, target: 10 },
];

export const throughput: Suite = {
  name: 'throughput',
  measurements: COMPARISONS.map((comparison) => ({
    name: comparison.workload.name,
    measure: (context) => compare(context, comparison),
  })),
};

async function compare(context: Context, { workload, messages, target, peer }: Comparison): Promise<Finding[]> {
  const { options } = context;
  const backlog = workload.backlog(options.messages ?? messages);
  const sides = [handWritten, ...(peer ? [peer] : []), rowgate].filter(({ name }) => name === (options.side ?? name));
  const rates = new Map<Side, number[]>(sides.map((side) => [side, []]));

  for (let run = 0; run < options.runs; run++) {
    for (const [side, sideRates] of rates) {
      const result = await withTrial(context, { side, workload }, (trial) => drain(trial, backlog));
      printDrain(side.name, result);
      sideRates.push(result.rate);
    }
  }

  const findings: Finding[] = [...rates].map(([side, sideRates]) => ({
    what: `${workload.name}: ${side.name}`,
    figure: perSecond(median(sideRates)),
  }));
  if (options.side) return findings;

  const ratio = medianRatio(rates.get(rowgate) as number[], rates.get(handWritten) as number[]);
  return [...findings, ratioAtLeast(`${workload.name}: rowgate to hand-written`, ratio, target)];
}
