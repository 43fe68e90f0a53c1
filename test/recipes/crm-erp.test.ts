import { expect, onTestFinished, test } from 'vitest';
import { blocksOf } from '../docs/pages.js';
import { createDatabase } from '../support/database.js';
import { startService } from '../support/service.js';
import { createSite } from '../support/site.js';
import { until } from '../support/wait.js';

const ORDERS = Array.from({ length: 60 }, (_, number) => `A-${1000 + number}`);

test('each order comes through a killed worker and failing services once', async () => {
  const fileOf = (name) => blocksOf('docs/recipes/crm-erp.md').find(({ file }) => file?.endsWith(name)).text;
  const heard = new Set();
  let hangs = true;

  // Every fifth call fails, and from the twentieth on they hang until the worker is dead.
  const tax = await startService(() => {
    if (hangs && tax.calls.length >= 20) return new Promise(() => {});
    return tax.calls.length % 5 === 0 ? { status: 503 } : { body: { rate: 0.19 } };
  });
  const erp = await startService(({ headers }) => {
    if (erp.calls.length % 20 === 1) return { status: 500 };
    heard.add(headers['webhook-id']);
    return {};
  });
  const crm = await createDatabase(`create table contacts as select 7::bigint as id, 'shop@mill.example' as email`);
  const site = await createSite({
    broker: 'rabbitmq',
    schema: fileOf('schema.sql'),
    types: [`${fileOf('order.received.yaml')}retry: { delays: [100ms] }`],
    files: { 'config/rowgate.yaml': fileOf('rowgate.yaml') },
    env: { CRM_DATABASE_URL: crm.url, TAX_URL: tax.url, TAX_TOKEN: 'token', ERP_URL: erp.url, ERP_SECRET: 'secret' },
  });
  onTestFinished(async () => {
    for (const service of [tax, erp]) service.close();
    await site.remove();
    await crm.drop();
  });

  const first = await site.startWorker();
  const order = { email: 'shop@mill.example', country: 'DE', net: '70.10' };
  await site.publish(
    'order.received',
    [...ORDERS, ...ORDERS].map((orderNo) => ({ body: { ...order, orderNo } })),
  );
  await until('calls hang', () => tax.calls.length >= 20);
  await first.kill();

  hangs = false;
  await site.startWorker();
  await until('the ERP has heard of every order', () => heard.size === ORDERS.length);

  const { rows } = await site.sql('select order_no, tax::text from sales_orders order by 1');
  expect(rows).toEqual(ORDERS.map((order_no) => ({ order_no, tax: '13.32' })));
  expect([...heard].sort()).toEqual(ORDERS);
  expect(new Set(tax.calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(ORDERS.length);
  expect((await site.sql('select from rowgate.dead_letters')).rowCount).toBe(0);
});
