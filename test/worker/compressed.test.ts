import { deflateSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { describeWith } from '../support/servers.js';
import { createSite } from '../support/site.js';
import { eventually } from './trail-site.js';

const TOKEN = 'a-token-that-is-long-enough-for-a-test';

const TYPE = {
  type: 't',
  accept: "$message.body.kind = 't'",
  retry: { attempts: 3, delays: ['100ms'] },
  source: { fields: { n: 'integer' } },
  steps: [{ name: 'add', when: "IF($message.attempt = 1, ENDJOB('retry'), TRUE)", insert: 't', set: { n: 'n' } }],
};

describeWith(['postgres', 'rabbitmq'], 'a compressed message', () => {
  test('is accepted, retried, shown, replayed and edited as what it holds', async () => {
    const schema = 'create table t (n int constraint small check (n < 10))';
    const site = await createSite({ broker: 'rabbitmq', schema, types: [TYPE], env: { ROWGATE_TOKEN: TOKEN } });
    onTestFinished(() => site.remove());
    const worker = await site.startWorker();

    async function api(path: string, body?: object) {
      const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
      const request = { headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body) };
      return (await fetch(`${worker.url}/api${path}`, request)).json() as any;
    }
    const textOf = (n: number) => `{"kind":"t","n":${n}}`;
    const stored = () => site.rows('select n from t order by n').then((rows) => rows.flat());

    await site.publish(
      't',
      [1, 20, 30].map((n) => ({ id: `m${n}`, body: deflateSync(textOf(n)), contentEncoding: 'deflate' })),
    );
    await eventually(() => site.rows('select count(*) from rowgate.dead_letters')).toEqual([['2']]);

    const letter = await api('/messages/t?key=m20');
    expect(letter.body).toBe(textOf(20));
    await api('/dead-letters/edit', { type: 't', key: 'm20', version: letter.version, body: textOf(2) });
    await eventually(stored).toEqual(['1', '2']);

    await site.sql('alter table t drop constraint small');
    await site.cli(['dead', 'replay', '--type', 't']);
    await eventually(stored).toEqual(['1', '2', '30']);
  });
});
