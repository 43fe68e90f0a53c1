import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { describeWith } from '../../support/servers.js';
import { createSite, type Site } from '../../support/site.js';
import { until } from '../../support/wait.js';

const SECRET = 'qzjxk';
const schema = 'create table orders (no int); create table gone (no int); create table alerts (event text, type text)';
const source = { fields: { no: 'text' } };
const types = [
  { type: 'order', source, steps: [{ name: 'add', insert: 'orders', set: { no: 'no' } }] },
  { type: 'stopped', source, steps: [{ name: 'stop', when: "ENDJOB('disable', no)", sql: 'select 1' }] },
  { type: 'waits', source, steps: [{ name: 'add', insert: 'gone', set: { no: 'no' } }] },
  {
    type: 'alert',
    source: { fields: { event: 'text', type: 'text' } },
    steps: [{ name: 'add', insert: 'alerts', set: { event: 'event', type: 'type' } }],
  },
];

const SETTINGS = `
consoleUrl: https://ops.example/rowgate/
connections: { chat: { url: "\${CHAT_URL}" } }
notify:
  - { on: [dead, disabled, held, runFailed], connection: chat }
  - { on: [disabled], publish: alert }`;

const NIGHTLY = `
workflow: nightly
queue: nightly\${QUEUE_SUFFIX}
tasks: [{ name: divide, sql: select 1 / 0 }]`;

describeWith(['postgres', 'redis'], 'notify', () => {
  const told: any[] = [];
  let refusals = 1;
  let site: Site;

  const chat = createServer(async (request, response) => {
    const body = await json(request);
    if (refusals-- > 0) response.statusCode = 503;
    else told.push(body);
    response.end();
  });
  const fail = (type: string, ...ids: string[]) =>
    site.publish(
      type,
      ids.map((id) => ({ id: `${SECRET}-${id}`, body: { no: SECRET } })),
    );

  beforeAll(async () => {
    await once(chat.listen(0, '127.0.0.1'), 'listening');
    const env = { CHAT_URL: `http://127.0.0.1:${(chat.address() as AddressInfo).port}` };
    const files = { 'config/rowgate.yaml': SETTINGS, 'config/workflows/nightly.yaml': NIGHTLY };
    site = await createSite({ broker: 'bullmq', schema, types, files, env });
    await Promise.all([site.startWorker(), site.startWorker()]);
  });
  afterAll(async () => {
    await site.remove();
    chat.close();
  });

  test('two workers tell of each cause once, with no message data, and count what follows for later', async () => {
    await site.rows('drop table gone');
    await Promise.all(['order', 'stopped', 'waits', 'nightly'].map((type) => fail(type, 'a')));
    await until('the dead letter is told of', () => told.some(({ event }) => event === 'dead'));

    await fail('order', 'b', 'c');
    await until('all are told of', async () => told.length >= 4 && (await site.rows('table alerts')).length > 0);
    await until('all have died', async () => (await site.rows('table rowgate.dead_letters')).length === 3);

    expect(told.toSorted((one, other) => one.event.localeCompare(other.event))).toMatchObject([
      { text: 'Rowgate: 1 new dead letter of order at step add. https://ops.example/rowgate/#/dead?type=order' },
      { event: 'disabled', type: 'stopped', step: 'stop' },
      { event: 'held', type: 'waits' },
      { event: 'runFailed', type: 'nightly', step: 'divide', count: 1, link: expect.stringContaining('#/run?id=1') },
    ]);

    await site.rows("update rowgate.notifications set next_at = now() where cause !~ '^held'");
    await until('the quiet time is over', () => told.length > 4);
    expect(told.slice(4)).toMatchObject([{ event: 'dead', type: 'order', step: 'add', count: 2 }]);
    expect(await site.rows('table alerts')).toEqual([['disabled', 'stopped']]);
    expect(JSON.stringify(told)).not.toContain(SECRET);
  });

  test('a rule with no known receiver is refused', async () => {
    const rules = '[{ on: [dead] }, { on: [dead], connection: chat }, { on: [held], publish: alrt }]';
    await site.write('config/rowgate.yaml', `notify: ${rules}`);

    const { code, stdout, stderr } = await site.cli(['validate']);
    expect(code).not.toBe(0);
    for (const text of ['Give either', 'connection "chat"', 'Did you mean "alert"'])
      expect(stdout + stderr).toContain(text);
  });
});
