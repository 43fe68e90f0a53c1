import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { REPOSITORY } from '../support/folder.js';
import { spawnWorker } from '../support/rowgate.js';
import { startService } from '../support/service.js';
import { createSite } from '../support/site.js';
import { until } from '../support/wait.js';
import { startCollector } from '../telemetry/collector.js';

const DEFINITIONS = `
  import { defineType, defineWorkflow, step, task } from 'rowgate';

  export const order = defineType('order', {
    queue: 'order\${QUEUE_SUFFIX}',
    source: { fields: { country: 'text' } },
    steps: [
      step.http('tax', 'tax', { path: '/rates/{country}' }),
      step.insert('save', 'orders', { set: { rate: '$tax.rate' } }),
      step.publish('tell', 'order.accepted', { connection: 'partner', path: '/events', body: { rate: '$tax.rate' } }),
    ],
  });
  export const nightly = defineWorkflow('nightly', {
    queue: 'nightly\${QUEUE_SUFFIX}',
    tasks: [task.run('load', 'order', { file: 'orders.csv' }), task.http('ask', 'tax', { path: '/private', after: [{ task: 'load', on: 'completion' }] })],
  });`;

async function shop(broker, settings = '') {
  const service = await startService(({ url }) => (/private/.test(url) ? { status: 422 } : { body: { rate: 0.19 } }));
  const site = await createSite({
    broker,
    schema: 'create table orders (rate numeric)',
    files: {
      'config/rowgate.yaml': `connections:
  tax: { url: "${service.url}" }
  partner: { url: "${service.url}" }
  chat: { url: "${service.url}/chat", rate: 1/h }
${settings}`,
      'config/definitions.ts': DEFINITIONS,
      'orders.csv': 'country\nFR\nprivate\n',
    },
  });
  onTestFinished(() => site.remove().then(service.close));
  mkdirSync(join(site.dir, 'node_modules'));
  symlinkSync(REPOSITORY, join(site.dir, 'node_modules/rowgate'));

  return { site, callsTo: (path) => service.calls.filter(({ url }) => url === path) };
}

test('on BullMQ, calls, loads and tasks have spans, and notifications keep to their rate', async () => {
  const collector = await startCollector();
  const { site, callsTo } = await shop('bullmq', 'notify: [{ on: [dead, runFailed], connection: chat }]');
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  const worker = await site.startWorker({ env });

  await site.publish('order', [
    { id: 'a', body: { country: 'DE' } },
    { id: 'b', body: { country: 'private' } },
  ]);
  await site.publish('nightly', [{ id: 'a', body: {} }]);
  await until('the partner is told, and a second notification waits for its turn', async () => {
    const metrics = await (await fetch(`${worker.url}/metrics`)).text();
    const hasEnded = (await site.rows(`select 1 from rowgate.workflow_runs where status = 'FAILED'`)).length > 0;
    const isWaiting = callsTo('/chat').length > 0 && metrics.includes('rowgate_waiting_calls{connection="chat"} 1');
    return hasEnded && isWaiting && callsTo('/events').length === 2;
  });
  expect(await worker.stop()).toBe(0);
  expect(callsTo('/chat')).toHaveLength(1);

  const spans = collector.spans();
  const named = (name) => spans.filter((span) => span.name === name);
  const call = named('GET tax').find(({ traceId }) => callsTo('/rates/DE')[0].headers.traceparent.includes(traceId));
  expect(call).toMatchObject({ attributes: { 'rowgate.connection': 'tax', 'http.response.status_code': 200 } });
  expect(named('process order').map(({ spanId }) => spanId)).toContain(call.parentSpanId);
  expect(named('POST partner').map(({ traceId }) => traceId)).toContain(call.traceId);

  expect(named('load order')).toMatchObject([{ attributes: { 'rowgate.rows': 1, 'rowgate.rejected_rows': 1 } }]);
  expect(named('task nightly ask')).toMatchObject([{ status: { code: 2 }, attributes: { 'error.type': '422' } }]);
  expect(collector.requests.map(({ body }) => body).join()).not.toContain('private');
});

test('dev calls a service, and tells another after the commit', async () => {
  const { site, callsTo } = await shop(undefined);
  const dev = await spawnWorker(['dev'], { cwd: site.dir, env: { ...site.env, DATABASE_URL: undefined } });
  onTestFinished(async () => void (await dev.kill()));
  await dev.untilReady();

  const headers = { 'content-type': 'application/json' };
  await fetch(`${dev.url}/api/messages/order`, { method: 'POST', headers, body: '{"country":"DE"}' });
  await until(
    () => `the partner is told:\n${dev.output}`,
    () => callsTo('/events').length > 0,
  );

  expect(callsTo('/events')).toMatchObject([{ body: '{"rate":0.19}' }]);
  expect(callsTo('/rates/DE')).toHaveLength(1);
});
