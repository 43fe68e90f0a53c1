import { BROKERS } from '../../test/support/producer.js';
import type { RunningWorker } from '../../test/support/rowgate.js';
import { checkRows } from '../measure/check-result.js';
import { withSite } from '../measure/with-site.js';
import type { Context, Finding } from '../suite.js';
import { orderLines } from '../workloads/order-lines.js';
import { generate, PRODUCTS } from '../workloads/sample-data.js';
import { TYPE } from '../workloads/workload.js';
import { Stopwatch } from './stopwatch.js';

const COLUMNS = Array.from({ length: 199 }, (_, index) => `value_${index}`);
const WIDE_ROWS = 10_000;
const LINES = 7000;
/** They come to 15 MiB. */
const ITEMS = 176_000;

const succeeded = (count: number) => ({ status: 'succeeded', count });

/** The bodies spell the names in another way than the type does. */
export function wideRows(context: Context): Promise<Finding[]> {
  const schema = `create table wide (id integer primary key, ${COLUMNS.map((name) => `${name} integer`)})`;
  const fields = Object.fromEntries(['id', ...COLUMNS].map((name) => [name, 'integer']));
  const set = Object.fromEntries(COLUMNS.map((name) => [name, name]));
  const type = { type: TYPE, source: { fields }, steps: [{ name: 'save', upsert: 'wide', match: { id: 'id' }, set }] };

  const messages = generate(WIDE_ROWS, (_, id) => ({
    body: Object.fromEntries([['id', id], ...COLUMNS.map((name, index) => [name.replace('_', ''), id + index])]),
  }));

  return withSite(context, { broker: 'rabbitmq', schema, types: [type] }, async (site) => {
    const watch = new Stopwatch('wide-rows', site);
    await site.publish(TYPE, messages);

    let worker: RunningWorker | undefined;
    await watch.reach('start and 10,000 upserts of 200 columns', 8, succeeded(WIDE_ROWS), async () => {
      worker = await site.startWorker();
    });
    watch.notePeak(worker as RunningWorker);

    const query = `select count(*) from wide where ${COLUMNS.map((name, index) => `${name} = id + ${index}`).join(' and ')}`;
    await checkRows(site, 'rowgate', [{ query, rows: [[WIDE_ROWS]] }]);
    return watch.findings;
  });
}

export function longMessage(context: Context): Promise<Finding[]> {
  const lines = Array.from({ length: LINES }, (_, index) => ({ sku: `SKU-${1 + (index % PRODUCTS)}`, quantity: 2 }));
  const message = { id: 'long', body: { orderNo: 'long', lines } };
  const types = [`type: ${TYPE}\n${orderLines.definition}`];
  const files = { 'order.json': JSON.stringify(message.body) };

  return withSite(context, { broker: 'rabbitmq', schema: orderLines.schema, types, files }, async (site) => {
    const watch = new Stopwatch('long-message', site);
    await watch.command(`trace ${TYPE} order.json`, 4);
    await site.startWorker();
    await watch.reach('7,000 lines', 2, succeeded(1), () => site.publish(TYPE, [message]));

    await checkRows(site, 'rowgate', orderLines.expected([message]));
    return watch.findings;
  });
}

const DOCUMENT_TYPE = `
type: ${TYPE}
source:
  fields: { name: text, iban: { type: text, sensitive: true }, items: json }
steps:
  - { name: save, insert: documents, set: { name: name, items: items } }`;

export async function largeBody(context: Context): Promise<Finding[]> {
  const items = Array.from({ length: ITEMS }, (_, id) => {
    return { id, name: `Some name of item ${id}`, price: id / 4, tags: ['a', 'b'], sold: true };
  });
  const message = (name: string) => [{ id: name, body: { name, iban: 'DE89370400440532013000', items } }];
  const schema = `create table documents (name text constraint allowed check (name <> 'refused'), items jsonb)`;
  const findings: Finding[] = [];

  for (const broker of BROKERS) {
    await withSite(context, { broker, schema, types: [DOCUMENT_TYPE] }, async (site) => {
      const watch = new Stopwatch(`large-body on ${broker}`, site);
      const worker = await site.startWorker();
      await watch.reach('15 MiB succeeds', 4, succeeded(1), () => site.publish(TYPE, message('good')));
      await watch.reach('15 MiB dies', 10, { status: 'dead', count: 1 }, () => site.publish(TYPE, message('refused')));
      await watch.command('dead show', 5);

      await site.sql('alter table documents drop constraint allowed');
      await watch.reach('replay', 5, succeeded(2), () => site.cli(['dead', 'replay', '--all']));
      watch.notePeak(worker);

      const rows = ['good', 'refused'].map((name) => [name, ITEMS]);
      await checkRows(site, 'rowgate', [{ query: 'select name, jsonb_array_length(items) from documents', rows }]);
      findings.push(...watch.findings);
    });
  }
  return findings;
}
