import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { startService } from '../../test/support/service.js';
import { drain, WARM_UP } from '../measure/drain.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { perSecond, printDrain } from '../report.js';
import { rowgate } from '../sides/rowgate.js';
import { type Context, type Finding, ratioAtLeast, type Suite } from '../suite.js';
import { generate } from '../workloads/sample-data.js';
import type { Workload } from '../workloads/workload.js';

const SERVICE_MS = 20;
const CONCURRENCY = 64;
const MESSAGES = 30_000;

const workload: Workload<{ number: number }> = {
  name: 'one-call',
  broker: 'rabbitmq',
  concurrency: CONCURRENCY,
  schema: 'create table taxed (number integer primary key, path text not null)',
  definition: `
source:
  fields: { number: integer }
steps:
  - { name: tax, http: tax, path: "/rates/{number}" }
  - { name: save, insert: taxed, set: { number: number, path: $tax.path } }
`,
  backlog: (count) => generate(count, (_, number) => ({ body: { number } })),
  handle: () => Promise.reject(new Error('This workload is compared with a bare client.')),
  expected: (applied) => [
    {
      query: 'select number, path from taxed',
      rows: applied.map(({ body }) => [body.number, `/rates/${body.number}`]),
    },
  ],
};

/** How much of what a service allows is left, once each message also commits. */
export const calls: Suite = { name: 'calls', measurements: [{ name: workload.name, measure }] };

async function measure(context: Context): Promise<Finding[]> {
  const backlog = workload.backlog(context.options.messages ?? MESSAGES);
  const service = await startService(({ url }) => sleep(SERVICE_MS, { body: { path: url } }));
  const settings = `connections: { tax: { url: "${service.url}", concurrency: ${CONCURRENCY} } }`;
  const bare: number[] = [];
  const ours: number[] = [];

  try {
    for (let run = 0; run < context.options.runs; run++) {
      bare.push(await bareRate(service.url, backlog.length));

      const before = service.calls.length;
      const result = await withTrial(context, { side: rowgate, workload }, async (trial) => {
        await trial.site.write('config/rowgate.yaml', settings);
        return drain(trial, backlog);
      });
      if (service.calls.length - before !== backlog.length) throw new Error('Some message called more than once.');
      printDrain('rowgate', result);
      ours.push(result.rate);
    }
  } finally {
    service.close();
  }

  return [
    { what: 'one-call: a bare client', figure: perSecond(median(bare)) },
    ratioAtLeast('one-call: to a bare client', medianRatio(ours, bare), 0.9),
  ];
}

async function bareRate(url: string, count: number): Promise<number> {
  const pool = new Pool(url);
  const untimed = Math.floor(count * WARM_UP);
  let sent = 0;
  let warmAt = 0;

  async function keepCalling(): Promise<void> {
    while (sent < count) {
      if (sent++ === untimed) warmAt = performance.now();
      await (await pool.request({ method: 'GET', path: `/rates/${sent}` })).body.json();
    }
  }

  await Promise.all(Array.from({ length: CONCURRENCY }, keepCalling));
  const seconds = (performance.now() - warmAt) / 1000;
  await pool.close();
  return (count - untimed) / seconds;
}
