import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { loadTests } from '../../src/authoring/testing/load-tests.js';
import { runTest } from '../../src/authoring/testing/run-test.js';
import { useTestbed } from '../../src/vitest.js';
import { temporaryFolder } from '../support/folder.js';
import { startService } from '../support/service.js';

const service = await startService(() => ({}));
afterAll(() => service.close());

const folder = temporaryFolder(afterAll, {
  'config/rowgate.yaml': `connections: { tax: { url: "${service.url}", rate: 1/h } }\nsecrets: [STAND_IN_KEY]`,
  'config/schema.sql': '',
  'config/types/order.yaml': `
    type: order
    steps:
      - { name: ask, http: tax, path: /rates, query: { day: 5 } }
      - { name: tell, publish: taxed, connection: tax, path: /events, body: { rate: $ask.rate } }`,
  'config/types/keyed.yaml': `
    type: keyed
    steps: [{ name: tell, publish: told, connection: tax, body: { key: "SECRET('STAND_IN_KEY')" } }]`,
  'config/tests/order.yaml': `
    tests:
      - name: with replies
        replies:
          tax: [{ status: 503, times: 1 }, { method: GET, body: { rate: 0.19 } }, { status: 500, times: 1 }]
        when: [{ send: order, body: {}, status: [retry, success] }]
        expect:
          published: [{ type: taxed, connection: tax }]
          calls:
            - { path: /rates, query: { day: "5" } }
            - { path: /rates }
            - { method: POST, path: /events, body: { rate: 0.19 } }
            - { path: /events }
      - name: with none
        when: [{ send: order, body: {}, status: failed }]
      - name: with a secret
        when: [{ send: keyed, body: {} }]
        expect: { calls: [{ body: { key: another } }] }`,
});
vi.stubEnv('STAND_IN_KEY', 'qzjxk');
const rowgate = await useTestbed({ config: join(folder, 'config') });
const [withReplies, withNone, withSecret] = await loadTests(rowgate.config);

test('a test gives replies and expects calls, with no wait for a rate, and reaches no service', async () => {
  expect(await runTest(rowgate, withReplies)).toEqual([]);
  expect(service.calls).toEqual([]);
});

test('a call that the test has no reply for fails it', async () => {
  expect(await runTest(rowgate, withNone)).toMatchObject([{ message: '"replies" has none for tax GET /rates' }]);
});

test('a failure quotes no secret', async () => {
  const [{ details }] = await runTest(rowgate, withSecret);
  expect(details.join()).toContain('found {"key":"***"}');
});
