import { drain } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { perSecond, printDrain } from '../report.js';
import { dbos, graphile, handTuned, handWritten } from '../sides/baselines.js';
import { rowgate } from '../sides/rowgate.js';
import type { Side } from '../sides/side.js';
import { type Context, type Finding, ratioAtLeast, type Suite, under } from '../suite.js';
import { hotCounters } from '../workloads/hot-counters.js';
import { orderFlow } from '../workloads/order-flow.js';
import { orderLines } from '../workloads/order-lines.js';
import * as variants from '../workloads/order-variants.js';
import { remoteCustomer, tenantSchemas, tenantSettings } from '../workloads/other-databases.js';
import { wideUpsert } from '../workloads/wide-upsert.js';
import type { Workload } from '../workloads/workload.js';

interface Comparison {
  readonly workload: Workload;
  readonly messages: number;
  /** The least ratio of Rowgate's rate to the hand-written worker's. */
  readonly target: number;
  readonly peers?: readonly Peer[];
  /** The most memory that Rowgate's worker may take. */
  readonly mebibytes?: number;
}

interface Peer {
  readonly side: Side;
  /** A shorter backlog, for a side that would take long over the whole. */
  readonly messages?: number;
  /** The least ratio of Rowgate's rate to this side's. */
  readonly target?: number;
}

/** Enough for a steady rate, at a few thousand a second. */
const HAND_WRITTEN_MESSAGES = 15_000;

const PEERS: readonly Peer[] = [
  { side: graphile, messages: 15_000 },
  { side: dbos, messages: 4000 },
  { side: handTuned, target: 0.8 },
];

const COMPARISONS: readonly Comparison[] = [
  { workload: orderFlow, messages: 40_000, target: 9, peers: PEERS },
  { workload: variants.onBullmq, messages: 40_000, target: 7 },
  { workload: wideUpsert, messages: 50_000, target: 5 },
  { workload: orderLines, messages: 40_000, target: 5 },
  { workload: hotCounters, messages: 10_000, target: 2.5 },
  { workload: variants.withFailures, messages: 20_000, target: 3 },
  { workload: variants.withLateFailures, messages: 20_000, target: 3 },
  { workload: variants.withRetries, messages: 20_000, target: 3 },
  { workload: variants.commitPerStep, messages: 8000, target: 2 },
  { workload: variants.asSqlSteps, messages: 20_000, target: 3 },
  { workload: variants.withTriggers, messages: 40_000, target: 6 },
  { workload: variants.withDynamicTrigger, messages: 20_000, target: 0.8 },
  { workload: variants.withDeferredKeys, messages: 40_000, target: 5 },
  { workload: remoteCustomer, messages: 40_000, target: 5 },
  { workload: tenantSchemas, messages: 60_000, target: 2, mebibytes: 300 },
  { workload: tenantSettings, messages: 60_000, target: 2, mebibytes: 300 },
  { workload: variants.overSlowLink, messages: 10_000, target: 10 },
  { workload: variants.onSlowDisk, messages: 15_000, target: 1.2 },
  { workload: variants.orderedOnSlowDisk, messages: 15_000, target: 1.2 },
];

export const throughput: Suite = {
  name: 'throughput',
  measurements: [
    ...COMPARISONS.map((comparison) => ({
      name: comparison.workload.name,
      measure: (context: Context) => compare(context, comparison),
    })),
    { name: variants.withTrackedKeys.name, measure: costOfTracking },
  ],
};

async function costOfTracking(context: Context): Promise<Finding[]> {
  const backlog = orderFlow.backlog(context.options.messages ?? 100_000);
  const [plain, tracking]: [number[], number[]] = [[], []];

  for (let run = 0; run < context.options.runs; run++) {
    for (const workload of [orderFlow, variants.withTrackedKeys]) {
      const result = await withTrial(context, { side: rowgate, workload }, (trial) => drain(trial, backlog));
      printDrain(workload.name, result);
      (workload === orderFlow ? plain : tracking).push(result.rate);
    }
  }
  return [ratioAtLeast('tracked-keys: rate to that with none', medianRatio(tracking, plain), 0.8)];
}

async function compare(context: Context, comparison: Comparison): Promise<Finding[]> {
  const { workload, messages, target, peers = [], mebibytes } = comparison;
  const { options } = context;
  const all: Peer[] = [
    { side: handWritten, target, messages: Math.min(messages, HAND_WRITTEN_MESSAGES) },
    ...peers,
    { side: rowgate },
  ];
  const chosen = all.filter(({ side }) => side.name === (options.side ?? side.name));
  const rates = new Map<Side, number[]>(chosen.map(({ side }) => [side, []]));
  const ratesOf = (side: Side) => rates.get(side) as number[];
  let peak = 0;

  for (let run = 0; run < options.runs; run++) {
    for (const { side, messages: own } of chosen) {
      const backlog = workload.backlog(options.messages ?? own ?? messages);
      const result = await withTrial(context, { side, workload }, (trial) => drain(trial, backlog));
      printDrain(side.name, result);
      ratesOf(side).push(result.rate);
      if (side === rowgate) peak = Math.max(peak, result.peakMebibytes ?? 0);
    }
  }

  const findings: Finding[] = chosen.map(({ side }) => ({
    what: `${workload.name}: ${side.name}`,
    figure: perSecond(median(ratesOf(side))),
  }));
  if (mebibytes && peak > 0) findings.push(under(`${workload.name}: peak memory`, peak, mebibytes, ' MiB'));
  if (options.side) return findings;

  for (const { side, target: least } of chosen) {
    if (least === undefined) continue;
    const ratio = medianRatio(ratesOf(rowgate), ratesOf(side));
    findings.push(ratioAtLeast(`${workload.name}: rowgate to ${side.name}`, ratio, least));
  }
  return findings;
}
