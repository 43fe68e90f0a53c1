import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { REPOSITORY } from '../support/folder.js';
import { environment } from '../support/rowgate.js';
import { createSite } from '../support/site.js';

const DEFINITIONS = `
  import { defineType, stepsFor } from 'rowgate';
  import type { Tables } from './rowgate-types.js';

  const step = stepsFor<Tables>();
  export const saved = defineType('saved', { steps: [
    step.seek('find', 'orders', { match: { id: { gt: 1 } }, orderBy: ['Order No desc', 'id'] }),
    step.upsert('save', 'sales.lines', { match: { sku: 'sku' }, setFrom: { object: 'o', except: ['sku'] } }),
    step.sql('other', 'select'),
    step.seek('ofTenant', 'lines', { match: { sku: 1 } }),
    // @ts-expect-error
    step.seek('ofTenantWrong', 'lines', { match: { id: 1 } }),
    // @ts-expect-error
    step.insert('table', 'ordres'),
    // @ts-expect-error
    step.insert('own', 'rowgate.outbox'),
    // @ts-expect-error
    step.update('set', 'orders', { match: { id: 1 }, set: { sku: 1 } }),
    // @ts-expect-error
    step.delete('match', 'orders', { match: { id: 1, sku: 1 } }),
    // @ts-expect-error
    step.seek('order', 'orders', { orderBy: 'sku desc' }),
  ] });
  step.seek('elsewhere', 'contacts', { connection: 'crm', match: { email: 1 } });`;

const APPLICATION = `
  const { createPublisher, startWorker } = require('rowgate');
  (async () => {
    const worker = await startWorker();
    await worker.ready();
    const publisher = await createPublisher({ brokerUrl: process.env.BROKER_URL, config: 'config' });
    await publisher.publish('saved', { id: 7 });
    while (!/succeeded"} 1/.test(await worker.metrics())) await new Promise((resolve) => setTimeout(resolve, 50));
    await Promise.all([publisher.close(), worker.stop()]);
  })();`;

async function project(files) {
  const site = await createSite({
    broker: 'bullmq',
    schema: 'create table orders (id int, "Order No" text); create schema sales; create table sales.lines (sku text)',
    types: [
      {
        type: 'saved',
        source: { fields: { id: 'integer' } },
        steps: [{ name: 's', insert: 'orders', set: { id: 'id' } }],
      },
    ],
    files,
  });
  onTestFinished(() => site.remove());
  mkdirSync(join(site.dir, 'node_modules'));
  symlinkSync(REPOSITORY, join(site.dir, 'node_modules/rowgate'));

  const options = { cwd: site.dir, env: environment(site.env), timeout: 60_000 };
  return { ...site, run: (file, ...args) => promisify(execFile)(file, args, options) };
}

test('with the tables from `rowgate types`, a wrong table or column does not compile', async () => {
  const site = await project({
    'definitions.mts': DEFINITIONS,
    'config/types/sold.yaml': '{ type: sold, schema: "sale{$message.name}", steps: [{ name: find, seek: lines }] }',
  });
  await site.cli(['migrate']);
  expect((await site.cli(['types', '--out', 'rowgate-types.ts'])).code).toBe(0);

  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'definitions.mts'];
  const { stdout } = await site.run(join(REPOSITORY, 'node_modules/.bin/tsc'), ...flags).catch((error) => error);
  expect(stdout).toBe('');
});

test('a loader that cannot require an ES module, as Jest cannot, publishes and runs a worker', async () => {
  const site = await project({ 'application.cjs': APPLICATION });
  await site.run(process.execPath, '--no-experimental-require-module', 'application.cjs');
  expect(await site.rows('select id::text from orders')).toEqual([['7']]);
});
