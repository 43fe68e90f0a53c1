import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { Site } from '../../test/support/site.js';
import { checkRows } from '../measure/check-result.js';
import { drain } from '../measure/drain.js';
import { csvPath, type FileLoad, loadFile, secondsOf, writeCsv } from '../measure/file-load.js';
import { median, medianRatio } from '../measure/statistics.js';
import { withTrial } from '../measure/trial.js';
import { withSite } from '../measure/with-site.js';
import { perSecond, printDrain } from '../report.js';
import { handWritten } from '../sides/baselines.js';
import { type Context, type Finding, ratioAtLeast, ratioAtMost, type Suite, under } from '../suite.js';
import { orderFlow } from '../workloads/order-flow.js';
import { TYPE } from '../workloads/workload.js';

const ROWS = 1_000_000;
const HAND_WRITTEN_MESSAGES = 20_000;
const MOST_MEBIBYTES = 300;

const SALES = `create table sales (
  id bigint primary key, sold_on date not null, email text not null, sku text not null, quantity integer, amount numeric(12, 2))`;

const PLAIN_INSERT = `
type: ${TYPE}
source:
  fields: { id: integer, soldOn: date, email: text, sku: text, quantity: integer, amount: decimal }
steps:
  - name: add
    insert: sales
    set: { id: id, sold_on: soldOn, email: email, sku: sku, quantity: quantity, amount: amount }
`;

const UNIQUE_INSERT = `${PLAIN_INSERT}checks: [{ name: once, unique: [id] }]`;

/** `rowgate run` is timed as a whole process. */
export const files: Suite = {
  name: 'files',
  measurements: [
    { name: 'file-order-flow', measure: throughOrderFlow },
    { name: 'file-insert', measure: againstCopy },
    { name: 'file-growth', measure: (context) => growth(context, 'file-growth', PLAIN_INSERT) },
    { name: 'file-unique', measure: (context) => growth(context, 'file-unique', UNIQUE_INSERT) },
  ],
};

/** From one run, since it is long. */
async function throughOrderFlow(context: Context): Promise<Finding[]> {
  const count = context.options.messages ?? ROWS;
  const baseline = await withTrial(context, { side: handWritten, workload: orderFlow }, (trial) =>
    drain(trial, orderFlow.backlog(Math.min(count, HAND_WRITTEN_MESSAGES))),
  );
  printDrain(handWritten.name, baseline);

  const backlog = orderFlow.backlog(count);
  const options = { schema: orderFlow.schema, types: [`type: ${TYPE}\n${orderFlow.definition}`] };
  const { seconds, mebibytes } = await withSite(context, options, async (site) => {
    await writeCsv(site, count, (index) => backlog[index]?.body as object);
    const load = await loadFile(context, site, count);
    await checkRows(site, 'rowgate run', orderFlow.expected(backlog));
    return load;
  });

  return [
    { what: 'file-order-flow: rowgate run', figure: perSecond(count / seconds) },
    ratioAtLeast('file-order-flow: rowgate run to hand-written', count / seconds / baseline.rate, 8),
    under('file-order-flow: peak memory', mebibytes, MOST_MEBIBYTES, ' MiB'),
  ];
}

async function againstCopy(context: Context): Promise<Finding[]> {
  const count = context.options.messages ?? ROWS;
  const copies: number[] = [];
  const loads: number[] = [];

  await withSales(context, PLAIN_INSERT, count, async (site) => {
    for (let run = 0; run < context.options.runs; run++) {
      copies.push(await copy(site));
      const copied = await emptySales(site);

      loads.push((await loadFile(context, site, count)).seconds);
      if ((await emptySales(site)) !== copied) throw new Error('COPY and rowgate run left different rows.');
    }
  });

  return [
    { what: 'file-insert: rowgate run', figure: perSecond(count / median(loads)) },
    ratioAtMost('file-insert: time of rowgate run to COPY', medianRatio(loads, copies), 4),
  ];
}

async function growth(context: Context, name: string, type: string): Promise<Finding[]> {
  const count = context.options.messages ?? ROWS;
  const load = (rows: number): Promise<FileLoad> =>
    withSales(context, type, rows, (site) => loadFile(context, site, rows));
  const [small, large] = [await load(Math.ceil(count / 10)), await load(count)];

  return [
    ratioAtMost(`${name}: time for ten times the rows`, large.seconds / small.seconds, 12),
    ratioAtMost(`${name}: memory for ten times the rows`, large.mebibytes / small.mebibytes, 1.25),
    under(`${name}: peak memory`, large.mebibytes, MOST_MEBIBYTES, ' MiB'),
  ];
}

function withSales<T>(context: Context, type: string, count: number, use: (site: Site) => Promise<T>): Promise<T> {
  return withSite(context, { schema: SALES, types: [type] }, async (site) => {
    await writeCsv(site, count, (index) => ({
      id: index + 1,
      soldOn: `2026-0${1 + (index % 9)}-${10 + (index % 19)}`,
      email: `customer${index % 50_000}@example.com`,
      sku: `SKU-${index % 1000}`,
      quantity: 1 + (index % 9),
      amount: `${index % 500}.${10 + (index % 90)}`,
    }));
    return use(site);
  });
}

async function copy(site: Site): Promise<number> {
  await site.sql('checkpoint');
  const client = new pg.Client(site.database.url);
  await client.connect();

  const seconds = await secondsOf(() =>
    pipeline(createReadStream(csvPath(site)), client.query(copyFrom('copy sales from stdin (format csv, header)'))),
  ).finally(() => client.end());
  console.log(`  COPY: ${seconds.toFixed(1)} s`);
  return seconds;
}

/** Gives a checksum of what the table held. */
async function emptySales(site: Site): Promise<string> {
  const checksum = String(await site.rows('select count(*), sum(hashtextextended(sales::text, 0)) from sales'));
  await site.sql('truncate sales');
  return checksum;
}
