import { setTimeout as sleep } from 'node:timers/promises';
import { BROKERS } from '../../test/support/producer.js';
import { checkResult } from '../measure/check-result.js';
import { cpuWatch, peakMebibytes } from '../measure/processes.js';
import { untilSucceeded, withTrial } from '../measure/trial.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, type Suite, under } from '../suite.js';
import { FOUND_ROWS, foundRows } from '../workloads/found-rows.js';
import { orderFlow } from '../workloads/order-flow.js';

/** V8 shrinks its heap once, about ten seconds after the work ends. */
const SETTLE_SECONDS = 20;
const IDLE_SECONDS = 30;
const WAITING = 1_000_000;
/** The share of the waiting messages that the worker handles before its memory is read. */
const HANDLED = 0.2;
const LOOPING = 1500;
const MOST_MEBIBYTES = 300;

/** Each figure is from one run, and is read from Linux's /proc. */
export const resources: Suite = {
  name: 'resources',
  measurements: [
    { name: 'idle', measure: idleCpu },
    { name: 'memory', measure: memory },
    { name: 'memory-found-rows', measure: memoryForFoundRows },
  ],
};

async function idleCpu(context: Context): Promise<Finding[]> {
  const findings: Finding[] = [];

  for (const broker of BROKERS) {
    const seconds = await withTrial(context, { side: rowgate, workload: { ...orderFlow, broker } }, async (trial) => {
      await rowgate.enqueue(trial.site, orderFlow.backlog(1));
      const worker = await trial.start();
      await untilSucceeded(trial, worker, 1);
      await sleep(SETTLE_SECONDS * 1000);

      const readCpu = cpuWatch(worker.pid);
      await sleep(IDLE_SECONDS * 1000);
      if (worker.exit !== undefined) throw new Error(`The worker ended while idle:\n${worker.output}`);
      return readCpu() ?? Number.NaN;
    });
    findings.push(under(`idle: share of a core on ${broker}`, (seconds / IDLE_SECONDS) * 100, 1, '%'));
  }
  return findings;
}

function memory(context: Context): Promise<Finding[]> {
  const waiting = context.options.messages ?? WAITING;

  return withTrial(context, { side: rowgate, workload: orderFlow }, async (trial) => {
    await rowgate.enqueue(trial.site, orderFlow.backlog(waiting));
    const worker = await trial.start();
    await untilSucceeded(trial, worker, waiting * HANDLED);

    const what = `memory: peak with ${waiting.toLocaleString('en-US')} waiting`;
    return [under(what, peakMebibytes(worker.pid), MOST_MEBIBYTES, ' MiB')];
  });
}

function memoryForFoundRows(context: Context): Promise<Finding[]> {
  const backlog = foundRows.backlog(context.options.messages ?? LOOPING);

  return withTrial(context, { side: rowgate, workload: foundRows }, async (trial) => {
    await rowgate.enqueue(trial.site, backlog);
    const worker = await trial.start();
    await untilSucceeded(trial, worker, backlog.length);
    const peak = peakMebibytes(worker.pid);
    await checkResult(trial, worker, backlog);

    const what = `memory-found-rows: peak where each message loops over ${FOUND_ROWS.toLocaleString('en-US')} rows`;
    return [under(what, peak, MOST_MEBIBYTES, ' MiB')];
  });
}
