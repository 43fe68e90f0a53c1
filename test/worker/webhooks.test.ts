import { createHmac } from 'node:crypto';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { parseType } from '../../src/definition/parse-type.js';
import { verificationFailure } from '../../src/worker/webhooks/providers.js';
import { freePort } from '../support/ports.js';
import { spawnWorker } from '../support/rowgate.js';
import { BROKERS, createSite } from '../support/site.js';
import { eventually } from './trail-site.js';

const SECRET = 'whsec_c2lnbmluZy1rZXktb2YtdGhlLXRlc3Q=';
const hmac = (key, text, encoding) => createHmac('sha256', key).update(text).digest(encoding);

const SENDERS = {
  standard: (id, body, secret, time) => ({
    'webhook-id': id,
    'webhook-timestamp': `${time}`,
    'webhook-signature': `v1,old v1,${hmac(Buffer.from(secret.slice(6), 'base64'), `${id}.${time}.${body}`, 'base64')}`,
  }),
  stripe: (_id, body, secret, time) => ({
    'stripe-signature': `t=${time},v1=old,v1=${hmac(secret, `${time}.${body}`, 'hex')},v0=other`,
  }),
  github: (id, body, secret) => ({
    'x-github-delivery': id,
    'x-github-event': 'push',
    'x-hub-signature-256': `sha256=${hmac(secret, body, 'hex')}`,
  }),
  shopify: (id, body, secret) => ({
    'x-shopify-webhook-id': id,
    'x-shopify-hmac-sha256': hmac(secret, body, 'base64'),
  }),
  token: (id, _body, secret) => ({ 'idempotency-key': id, authorization: `Bearer ${secret}` }),
};

const steps = [{ name: 'save', insert: 'taken', set: { id: '$message.id', headers: '$message.headers' } }];

async function hookSite(broker) {
  const types = Object.keys(SENDERS).map((verify) => ({
    type: verify,
    webhook: { verify, secret: `\${HOOK_SECRET}` },
    limits: { bodyBytes: 1000 },
    steps,
  }));
  const site = await createSite({
    broker,
    schema: 'create table taken (id text, headers jsonb)',
    types: [...types, { type: 'plain', steps }],
    env: { HOOK_SECRET: SECRET, LOG_LEVEL: 'debug' },
  });
  onTestFinished(() => site.remove());
  return site;
}

async function post(url, verify, id, { secret = SECRET, age = 0, more = {}, path = verify } = {}) {
  const body = JSON.stringify({ id, note: 'in the signed body', ...more });
  const proof = SENDERS[verify](id, body, secret, Math.floor(Date.now() / 1000) - age);
  const headers = { ...proof, 'content-type': 'application/json', cookie: 'of a proxy' };
  const response = await fetch(`${url}/hooks/${path}`, { method: 'POST', headers, body });
  await response.text();
  return response.status;
}

test.each(BROKERS)('only a verified webhook is applied, and once however often it comes, on %s', async (broker) => {
  const site = await hookSite(broker);
  const worker = await site.startWorker();
  const { url } = worker;

  for (const verify of Object.keys(SENDERS)) {
    expect(await post(url, verify, 'forged', { secret: 'whsec_b3RoZXI=' })).toBe(401);
    expect(await post(url, verify, 'x'.repeat(256))).toBe(400);
    expect([await post(url, verify, `${verify}:1`), await post(url, verify, `${verify}:1`)]).toEqual([202, 202]);
  }
  for (const verify of ['standard', 'stripe']) {
    for (const age of [400, -400]) expect(await post(url, verify, 'stale', { age })).toBe(401);
  }
  expect(await post(url, 'token', 'a', { path: 'github' })).toBe(401);
  expect(await post(url, 'token', 'a', { path: 'plain' })).toBe(404);
  expect(await post(url, 'github', 'large', { more: { text: 'x'.repeat(1000) } })).toBe(413);

  const ids = async () => (await site.rows('select id from taken order by id')).flatMap(Object.values);
  await eventually(ids).toHaveLength(5);
  expect(await post(url, 'stripe', 'stripe:1', { more: { pending_webhooks: 0 } })).toBe(202);
  for (const verify of Object.keys(SENDERS)) await post(url, verify, `${verify}:2`);

  await eventually(ids).toEqual(
    Object.keys(SENDERS)
      .flatMap((verify) => [`${verify}:1`, `${verify}:2`])
      .sort(),
  );
  expect(await site.rows('select * from rowgate.dead_letters')).toEqual([]);

  const headers = JSON.stringify(await site.rows('select headers from taken'));
  expect(headers).toContain('x-github-event');
  const shown = headers + worker.output + (await (await fetch(`${url}/metrics`)).text());
  expect(shown).not.toMatch(/whsec_|sha256=|v1[,=]|"x-shopify-hmac|signed body|of a proxy/);

  // A body of no stated length is refused while it is still being sent.
  const endless = request(`${url}/hooks/token`, { method: 'POST', headers: { authorization: 'Bearer a' } });
  endless.on('error', () => {}).write('x'.repeat(2000));
  expect(await new Promise((resolve) => endless.on('response', ({ statusCode }) => resolve(statusCode)))).toBe(413);
  endless.destroy();
  expect(await worker.stop()).toBe(0);
});

test('a webhook gets 503 while the broker is down', async () => {
  const site = await hookSite(undefined);
  const worker = await site.startWorker({ ready: false, env: { BROKER_URL: `amqp://127.0.0.1:${await freePort()}` } });
  await eventually(() => worker.output).toContain('Started');

  expect(await post(worker.url, 'github', 'd-1')).toBe(503);
});

test('dev takes webhooks', async () => {
  const site = await hookSite(undefined);
  const dev = await spawnWorker(['dev'], { cwd: site.dir, env: { ...site.env, DATABASE_URL: undefined } });
  onTestFinished(async () => void (await dev.kill()));
  await dev.untilReady();

  expect(await post(dev.url, 'github', 'd-1')).toBe(202);
  await eventually(async () => (await fetch(`${dev.url}/metrics`)).text()).toMatch(/type="github".*succe.*} 1\n/);
});

test('the examples that GitHub and Standard Webhooks publish are verified', () => {
  const signature = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
  const github = { headers: { 'x-hub-signature-256': signature }, body: Buffer.from('Hello, World!') };
  expect(verificationFailure({ verify: 'github', secret: "It's a Secret to Everybody" }, github, 0)).toBeUndefined();

  const headers = {
    'webhook-id': 'msg_p5jXN8AQM9LWM0D4loKWxJek',
    'webhook-timestamp': '1614265330',
    'webhook-signature': 'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  };
  const standard = { verify: 'standard', secret: `whsec_${'MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw'}` } as const;
  const body = Buffer.from('{"test": 2432232314}');
  expect(verificationFailure(standard, { headers, body }, 1614265330_000)).toBeUndefined();
});

test.each([
  ['{ verify: github }', /"secret" is missing/],
  ['{ verify: none, secret: s }', /Unknown value "none"/],
  ['{ verify: standard, secret: whsec_ }', /key is missing/],
  ['{ verify: token, secret: 8675309 }', /Expected a text\. Put it in quotes\.$/],
])('the webhook %s is refused', (webhook, problem) => {
  expect(() => parseType(`type: t\nwebhook: ${webhook}\nsteps: [{ name: s, insert: t, set: { a: 1 } }]`)).toThrow(
    problem,
  );
});
