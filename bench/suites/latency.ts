import { setTimeout as sleep } from 'node:timers/promises';
import { createDatabase } from '../../test/support/database.js';
import { type LocalServer, startLocalServer } from '../../test/support/launch/local-server.js';
import { checkResult } from '../measure/check-result.js';
import { WARM_UP } from '../measure/drain.js';
import { median, medianRatio, percentile } from '../measure/statistics.js';
import { type Trial, untilSucceeded, withTrial } from '../measure/trial.js';
import { printRun } from '../report.js';
import { handWritten } from '../sides/baselines.js';
import { rowgate } from '../sides/rowgate.js';
import type { Side } from '../sides/side.js';
import { type Context, type Finding, ratio, ratioAtMost, type Suite } from '../suite.js';
import { type Order, orderFlow } from '../workloads/order-flow.js';
import { type Message, TYPE } from '../workloads/workload.js';

/** Enough that the 99th percentile rests on some thirty messages. */
const MESSAGES = 4000;
const INTERVAL_MS = 5;
const TARGET = 1.2;
const PERCENTILES = Object.entries({ median: 0.5, '99th percentile': 0.99 });

export const latency: Suite = { name: 'latency', measurements: [{ name: 'publish-to-commit', measure }] };

async function measure(context: Context): Promise<Finding[]> {
  const { options } = context;
  const messages = orderFlow.backlog(options.messages ?? MESSAGES);
  const sides = [handWritten, rowgate].filter(({ name }) => name === (options.side ?? name));
  const runs = new Map<Side, number[][]>(sides.map((side) => [side, []]));

  const postgres = await startLocalServer('postgres', { durable: true });
  try {
    await keepCommitTimes(postgres);
    for (let run = 0; run < options.runs; run++) {
      for (const [side, sideRuns] of runs) {
        const delays = await withTrial(context, { side, workload: orderFlow, postgres }, (trial) =>
          pace(trial, messages),
        );
        printRun(
          side.name,
          PERCENTILES.map(([name, share]) => `${name} ${inMs(percentile(delays, share))}`).join(', '),
        );
        sideRuns.push(delays);
      }
    }
  } finally {
    await postgres.remove();
  }

  return PERCENTILES.flatMap(([name, share]) => {
    const what = `publish-to-commit, ${name}`;
    const figuresOf = (side: Side) => (runs.get(side) ?? []).map((delays) => percentile(delays, share));
    const findings = sides.map((side) => ({ what: `${what}: ${side.name}`, figure: inMs(median(figuresOf(side))) }));
    if (options.side) return findings;

    const times = medianRatio(figuresOf(rowgate), figuresOf(handWritten));
    const compared = `${what}: rowgate to hand-written`;
    return [...findings, name === 'median' ? ratioAtMost(compared, times, TARGET) : ratio(compared, times)];
  });
}

/** The setting takes a restart, which is why this measurement has a Postgres of its own. */
async function keepCommitTimes(postgres: LocalServer): Promise<void> {
  const database = await createDatabase('alter system set track_commit_timestamp = on', postgres.url);
  await database.drop();
  await postgres.stop();
  await postgres.start();
}

/** Publishes by the clock, however the worker keeps up. Gives each message's milliseconds from then to its commit. */
async function pace(trial: Trial, messages: readonly Message<Order>[]): Promise<number[]> {
  const { site } = trial;
  await site.publish(TYPE, messages.slice(0, 1));
  const worker = await trial.start();
  await untilSucceeded(trial, worker, 1);

  const sentAt = new Map<string, number>();
  const confirmations: Promise<void>[] = [];
  const start = performance.now();
  for (const [index, message] of messages.slice(1).entries()) {
    const early = start + index * INTERVAL_MS - performance.now();
    if (early > 0) await sleep(early);

    if (index >= messages.length * WARM_UP) sentAt.set(message.body.reference, performance.now());
    confirmations.push(site.publish(TYPE, [message]));
  }

  await Promise.all(confirmations);
  await untilSucceeded(trial, worker, messages.length);
  await checkResult(trial, worker, messages);

  const commits = await site.rows('select reference, extract(epoch from pg_xact_commit_timestamp(xmin)) from ledger');
  return commits.flatMap(([reference, seconds]) => {
    const sent = sentAt.get(reference as string);
    return sent === undefined ? [] : [Number(seconds) * 1000 - performance.timeOrigin - sent];
  });
}

function inMs(ms: number): string {
  return `${ms.toFixed(2)} ms`;
}
