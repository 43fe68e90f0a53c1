import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Site } from '../../test/support/site.js';
import { checkRows } from '../measure/check-result.js';
import { csvPath, writeCsv } from '../measure/file-load.js';
import { withSite } from '../measure/with-site.js';
import { publishToBroker } from '../sides/side.js';
import type { Context, Finding } from '../suite.js';
import { generate } from '../workloads/sample-data.js';
import { TYPE } from '../workloads/workload.js';
import { Stopwatch } from './stopwatch.js';

const ROWS = 100_000;
const MESSAGES = 20_000;

const SALE_TYPE = `
type: ${TYPE}
source:
  fields: { id: integer, shop: text }
checks:
  - { name: knownShop, references: shops, match: { name: shop } }
steps:
  - { name: add, insert: sales, set: { id: id, shop: shop } }`;

const SITE = {
  schema: 'create table shops (name text primary key); create table sales (id integer, shop text)',
  types: [SALE_TYPE],
};

/** Each acts at once, before Postgres has analysed the tables that hold the rows. */
export async function manyRejected(context: Context): Promise<Finding[]> {
  return [
    ...(await withSite(context, SITE, ofOneFile)),
    ...(await withSite(context, { ...SITE, broker: 'bullmq' }, ofManyMessages)),
  ];
}

async function ofOneFile(site: Site): Promise<Finding[]> {
  const watch = new Stopwatch('100,000 rejected rows', site);
  await writeCsv(site, ROWS, (id) => ({ id, shop: 'Leds' }));
  await site.cli(['run', TYPE, csvPath(site)]);

  await watch.command(`recycle ${TYPE}`, 12, 1);
  await watch.command(`purge --type ${TYPE}`, 5, 1);
  await watch.command(`rejected export --type ${TYPE} --out mend.csv`, 8);
  await site.write('mend.csv', (await readFile(join(site.dir, 'mend.csv'), 'utf8')).replaceAll(',Leds', ',Leeds'));
  await watch.command('rejected edit --file mend.csv', 8);

  await site.sql(`insert into shops values ('Leeds')`);
  await watch.time('recycle, once mended', 8, () => site.cli(['recycle', TYPE]));
  await checkSales(site, ROWS);
  return watch.findings;
}

async function ofManyMessages(site: Site): Promise<Finding[]> {
  const watch = new Stopwatch('20,000 dead letters', site);
  await publishToBroker(
    site,
    generate(MESSAGES, (_, id) => ({ body: { id, shop: 'Leeds' } })),
  );
  await watch.reach('start and reject', 8, { status: 'dead', count: MESSAGES }, () => site.startWorker());

  await site.sql(`insert into shops values ('Leeds')`);
  await watch.command(`recycle ${TYPE}`, 8);
  await checkSales(site, MESSAGES);
  return watch.findings;
}

function checkSales(site: Site, count: number): Promise<void> {
  return checkRows(site, 'rowgate recycle', [
    { query: `select count(*), count(distinct id) from sales where shop = 'Leeds'`, rows: [[count, count]] },
    { query: 'select id from rowgate.rejections', rows: [] },
    { query: 'select message_id from rowgate.dead_letters', rows: [] },
  ]);
}
