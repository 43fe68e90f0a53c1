import { createHmac, randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Pool } from 'undici';
import { startDaemon } from '../../test/support/launch/daemon.js';
import { freePort, LOOPBACK } from '../../test/support/ports.js';
import { until } from '../../test/support/wait.js';
import { medianRatio } from '../measure/statistics.js';
import { withSite } from '../measure/with-site.js';
import { nodeArgsFor } from '../sides/rowgate.js';
import { type Context, type Finding, ratioAtLeast, type Suite } from '../suite.js';

const REQUESTS = 20_000;
const SENDERS = 64;
const SECRET = 'benchmark';
const BODY = JSON.stringify({ action: 'opened', text: 'x'.repeat(1000) });
const SIGNATURE = `sha256=${createHmac('sha256', SECRET).update(BODY).digest('hex')}`;
const TYPE = { type: 'event', webhook: { verify: 'github', secret: SECRET }, steps: [{ name: 'none', sql: 'select' }] };

/** The type is disabled, so that both sides only take requests, into the same queue. */
export const webhooks: Suite = { name: 'webhooks', measurements: [{ name: 'webhooks-in', measure }] };

function measure(context: Context): Promise<Finding[]> {
  const count = context.options.messages ?? REQUESTS;

  return withSite(context, { broker: 'rabbitmq', types: [TYPE] }, async (site) => {
    await site.cli(['disable', TYPE.type]);
    const worker = await site.startWorker({ nodeArgs: nodeArgsFor(context.options) });
    const PORT = String(await freePort());
    const bare = await startDaemon({
      file: process.execPath,
      args: ['--import', 'tsx', fileURLToPath(new URL('../baselines/webhook-route.ts', import.meta.url))],
      options: { env: { ...process.env, BROKER_URL: site.env.BROKER_URL, QUEUE: site.queue(TYPE.type), PORT } },
    });

    try {
      await until('the bare route listens', () => bare.output.includes('Listening'));
      const [own, baseline]: [number[], number[]] = [[], []];

      // The first round warms both up.
      for (let run = 0; run <= context.options.runs; run++) {
        own.push(await rateOf(worker.url, count));
        baseline.push(await rateOf(`http://${LOOPBACK}:${PORT}`, count));
        console.log(`  Rowgate ${own[run]?.toFixed(0)} a second, the bare route ${baseline[run]?.toFixed(0)}`);
      }
      return [ratioAtLeast('webhooks-in: rate to a bare route', medianRatio(own.slice(1), baseline.slice(1)), 0.8)];
    } finally {
      await Promise.all([bare.end('SIGTERM'), worker.stop()]);
    }
  });
}

async function rateOf(url: string, count: number): Promise<number> {
  const pool = new Pool(url, { connections: SENDERS });
  const start = performance.now();
  let sent = 0;

  async function send(): Promise<void> {
    while (sent++ < count) {
      const headers = {
        'content-type': 'application/json',
        'x-hub-signature-256': SIGNATURE,
        'x-github-delivery': randomUUID(),
      };
      const { statusCode, body } = await pool.request({
        method: 'POST',
        path: `/hooks/${TYPE.type}`,
        headers,
        body: BODY,
      });
      const text = await body.text();
      if (statusCode !== 202) throw new Error(`A webhook got ${statusCode}: ${text}`);
    }
  }

  await Promise.all(Array.from({ length: SENDERS }, send)).finally(() => pool.close());
  return (1000 * count) / (performance.now() - start);
}
