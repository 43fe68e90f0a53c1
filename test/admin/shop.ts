import { afterAll, beforeAll } from 'vitest';
import type { RunningWorker } from '../support/rowgate.js';
import { createSite, type Site, type SiteOptions } from '../support/site.js';
import { until } from '../support/wait.js';

export const TOKEN = 'a-token-for-the-tests';
export const READ_TOKEN = 'a-token-that-only-reads';

const SCHEMA = `
  create table orders (no text not null, quantity int constraint positive check (quantity > 0), card text, note text);
  create table lines (basket text, sku text, quantity int check (quantity > 0), pin text)`;

const ORDER = `
type: order
id: no
source:
  fields: { no: text, quantity: integer, card: { type: text, sensitive: true }, note: text }
steps:
  - name: findOrder
    seek: orders
    match: { no: no }
  - name: addOrder
    insert: orders
    set: { no: no, quantity: quantity, card: card, note: note }`;

const BASKET = `
type: basket
commit: step
source:
  fields:
    no: text
    lines: { list: { fields: { sku: text, quantity: integer, pin: { type: text, sensitive: true } } } }
steps:
  - name: eachLine
    forEach: lines
    as: line
    steps:
      - name: addLine
        insert: lines
        set: { basket: no, sku: line.sku, quantity: line.quantity, pin: line.pin }`;

const NIGHTLY = `
workflow: nightly
queue: nightly\${QUEUE_SUFFIX}
variables: { owner: { default: nobody } }
tasks:
  - { name: divide, sql: select 1 / 0 }
  - { name: report, sql: select 1, after: [divide] }`;

/** A running worker with its API on, for the suite that calls this. */
export function useShop(more: Pick<SiteOptions, 'broker' | 'schema' | 'types' | 'files'> = {}) {
  let site: Site;
  let worker: RunningWorker;

  beforeAll(async () => {
    const env = { ROWGATE_TOKEN: TOKEN, ROWGATE_READ_TOKEN: READ_TOKEN };
    const files = { 'config/workflows/nightly.yaml': NIGHTLY, ...more.files };
    const schema = `${SCHEMA}; ${more.schema ?? ''}`;
    site = await createSite({
      broker: more.broker ?? 'bullmq',
      schema,
      types: [ORDER, BASKET, ...(more.types ?? [])],
      env,
      files,
    });
    site.queue('nightly');
    worker = await site.startWorker();
  });
  afterAll(() => site.remove());

  /** A GET, or with a body a POST. A text is sent as it is. */
  async function api(path: string, body?: unknown, headers: Record<string, string> = {}) {
    const response = await fetch(`${worker.url}/api${path}`, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    return { status: response.status, body: (await response.json()) as any };
  }

  /** Waits until the message has the status, and gives it as the API shows it. */
  function reaches(type: string, key: string, status: string) {
    return until(`${key} is ${status}`, async () => {
      const { body } = await api(`/messages/${type}?${new URLSearchParams({ key })}`);
      return body.status === status && body;
    });
  }

  async function deadLetter(type: string, key: string, body: unknown) {
    await api(`/messages/${type}`, body, { 'idempotency-key': key });
    return reaches(type, key, 'dead');
  }

  return { site: () => site, worker: () => worker, api, reaches, deadLetter };
}
