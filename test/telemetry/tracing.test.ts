import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openTracing } from '../../src/telemetry/open-tracing.js';
import { BROKERS, type BrokerKind, type Site } from '../support/site.js';
import { messages, TRAIL, trailSite, trailType, untilRows } from '../worker/trail-site.js';
import { startCollector } from './collector.js';

const TRACE = '0af7651916cd43dd8448eb211c80319c';
const PARENT = 'b7ad6b7169203331';

const FORWARD = {
  type: 'first',
  source: { fields: { k: 'text' } },
  steps: [{ name: 'pass', publish: 'second', body: { k: 'k' } }],
};

function bullQueue(site: Site, type: string): Queue {
  const connection = new Redis(site.env.BROKER_URL as string);
  const queue = new Queue(site.queue(type), { connection });
  onTestFinished(() => queue.close().then(() => connection.disconnect()));
  return queue;
}

async function publishTraced(site: Site, broker: BrokerKind, k: string, traceparent: string): Promise<void> {
  if (broker === 'rabbitmq') return site.publish('first', [{ id: k, body: { k }, headers: { traceparent } }]);
  await bullQueue(site, 'first').add('first', { k }, { telemetry: { metadata: JSON.stringify({ traceparent }) } });
}

describe.each(BROKERS)('on %s', (broker) => {
  test("spans continue a producer's trace through what a job publishes, and hold no message data", async () => {
    const collector = await startCollector();
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
    const site = await trailSite({ broker, types: [FORWARD, trailType('second', { ifOrphan: 'failed' })], env });
    const worker = await site.startWorker();

    await publishTraced(site, broker, 'private-a', `00-${TRACE}-${PARENT}-01`);
    await publishTraced(site, broker, 'private-unsampled', `00-${'1'.repeat(32)}-${PARENT}-00`);
    await publishTraced(site, broker, 'private-b', 'private-nonsense');
    await untilRows(site, 'select count(*) from rowgate.dead_letters', ['3']);
    expect(await worker.stop()).toBe(0);

    const [first, second] = collector.spans().filter(({ traceId }) => traceId === TRACE);
    expect(first).toMatchObject({
      name: 'process first',
      parentSpanId: PARENT,
      attributes: { 'messaging.system': broker, 'rowgate.status': 'succeeded', 'rowgate.attempt': 1 },
    });
    expect(second).toMatchObject({
      name: 'process second',
      parentSpanId: first?.spanId,
      status: { code: 2 },
      attributes: { 'rowgate.step': 'find', 'rowgate.path': { values: [{ stringValue: 'find: zero' }] } },
    });

    // The message with a broken header starts a trace of its own, and the unsampled one has no span.
    const others = collector.spans().filter(({ traceId }) => traceId !== TRACE);
    expect(others.map(({ parentSpanId }) => parentSpanId)).toEqual([undefined, others[0]?.spanId]);
    expect(collector.requests.map(({ body }) => body).join()).not.toContain('private-');

    if (broker === 'rabbitmq') return;
    const [metadata] = (await bullQueue(site, 'second').getFailed())
      .map(({ opts }) => opts.telemetry?.metadata)
      .filter((text) => text?.includes(TRACE));
    expect(metadata).toBe(JSON.stringify({ traceparent: `00-${TRACE}-${first?.spanId}-01` }));
  });
});

test('spans go as protobuf by default, and a collector that refuses them stops no message', async () => {
  const collector = await startCollector(400);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_SERVICE_NAME: 'shop-worker' };
  const site = await trailSite({ broker: 'bullmq', types: [trailType('t')], env });
  const worker = await site.startWorker();

  await site.publish('t', messages(['a']));
  await untilRows(site, TRAIL, ['a']);
  expect(await worker.stop()).toBe(0);

  expect(collector.requests).toMatchObject([{ path: '/v1/traces', contentType: 'application/x-protobuf' }]);
  expect(String(collector.requests[0]?.body)).toMatch(/shop-worker.*process t/s);
  expect(worker.output).toContain('Spans are being lost');
});

test.each([
  ['no variable', () => ({}), ''],
  ['a disabled SDK', (url: string) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_SDK_DISABLED: 'TRUE' }), ''],
  ['no exporter', (url: string) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_TRACES_EXPORTER: 'none' }), ''],
  ['another exporter', () => ({ OTEL_TRACES_EXPORTER: 'zipkin' }), 'must be otlp or none'],
  ['gRPC', (url: string) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }), 'http/json'],
  ['no scheme', (url: string) => ({ OTEL_EXPORTER_OTLP_ENDPOINT: url.slice('http://'.length) }), 'starts with http://'],
])('tracing is off with %s', async (_name, envFor, complaint) => {
  const lines: string[] = [];
  const log = pino({}, { write: (line) => lines.push(line) });

  expect(await openTracing(envFor((await startCollector()).url), 'bullmq', log)).toBeUndefined();
  expect(lines).toEqual(complaint ? [expect.stringContaining(complaint)] : []);
});
