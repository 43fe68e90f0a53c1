import { readFile } from 'node:fs/promises';
import type { Profiler } from 'node:inspector';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { untilSucceeded, withTrial } from '../measure/trial.js';
import { rowgate } from '../sides/rowgate.js';
import type { Context, Finding, Suite } from '../suite.js';
import { orderFlow } from '../workloads/order-flow.js';
import { TYPE } from '../workloads/workload.js';

const MESSAGES = 100_000;
/** Fifteen times as often as is usual. */
const SCRAPE_EVERY_MS = 1000;
const PROFILE = 'worker.cpuprofile';

const METER = /\/telemetry\/meter\.js$/;
const METRICS_CODE = /\/(telemetry|prom-client|fastify)\/|^node:_http/;

/**
 * Metrics cannot be turned off, and two runs differ by more than they cost. So one run is profiled, and the figure is
 * the share of the worker's busy time that went to counting and to answering scrapes.
 */
export const metrics: Suite = { name: 'metrics', measurements: [{ name: 'metrics-cost', measure }] };

function measure(context: Context): Promise<Finding[]> {
  const backlog = orderFlow.backlog(context.options.messages ?? MESSAGES);

  return withTrial(context, { side: rowgate, workload: orderFlow }, async (trial) => {
    const { site } = trial;
    await rowgate.enqueue(site, backlog);
    await site.cli(['disable', TYPE]);

    const worker = await site.startWorker({ nodeArgs: ['--cpu-prof', `--cpu-prof-name=${PROFILE}`] });
    const scrape = () => fetch(`${worker.url}/metrics`).then((response) => response.text());
    // The first scrape loads prom-client.
    await scrape();
    await site.cli(['enable', TYPE]);

    const draining = untilSucceeded(trial, worker, backlog.length).then(() => true);
    while (!(await Promise.race([draining, sleep(SCRAPE_EVERY_MS, false)]))) await scrape();
    await worker.stop();

    const profile = JSON.parse(await readFile(join(site.dir, PROFILE), 'utf8'));
    return [
      { what: "metrics: share of the worker's busy time", figure: `${(100 * shareOfMetrics(profile)).toFixed(1)}%` },
    ];
  });
}

function shareOfMetrics({ nodes, samples = [] }: Profiler.Profile): number {
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((id) => [id, node] as const)));
  const stackOf = (node: Profiler.ProfileNode | undefined): Profiler.ProfileNode['callFrame'][] =>
    node ? [node.callFrame, ...stackOf(parents.get(node.id))] : [];
  const stacks = new Map(nodes.map((node) => [node.id, stackOf(node)]));
  const busy = samples.map((id) => stacks.get(id) ?? []).filter(([top]) => top?.functionName !== '(idle)');

  // Starting and stopping are left out: the span runs from the first sample that shows a batch to the last.
  const isOfBatch = (stack: (typeof busy)[number]) => stack.some(({ url }) => url.endsWith('/pipeline/pipeline.js'));
  const draining = busy.slice(busy.findIndex(isOfBatch), busy.findLastIndex(isOfBatch) + 1);
  if (!draining.some((stack) => stack.some(({ url }) => METER.test(url)))) {
    throw new Error('The profile shows no counting. Raise --messages.');
  }

  // An entry reads the clock when it is made, for the latency.
  const isOfMetrics = (stack: (typeof busy)[number]) =>
    stack.some(({ url, functionName }) => METRICS_CODE.test(url) || functionName === 'Entry');
  return draining.filter(isOfMetrics).length / draining.length;
}
