import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadTests } from '../../src/authoring/testing/load-tests.js';
import { runTest } from '../../src/authoring/testing/run-test.js';
import { useTestbed } from '../../src/vitest.js';
import { temporaryFolder } from '../support/folder.js';
import { startService } from '../support/service.js';

const service = await startService(() => ({}));
afterAll(() => service.close());

const folder = temporaryFolder(afterAll, {
  'config/rowgate.yaml': `connections: { tax: { url: "${service.url}", rate: 1/h } }`,
  'config/schema.sql': '',
  'config/types/order.yaml': `
    type: order
    steps:
      - { name: ask, http: tax, path: /rates, query: { day: 5 } }
      - { name: tell, publish: taxed, connection: tax, path: /events, body: { rate: $ask.rate } }`,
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
        when: [{ send: order, body: {}, status: failed }]`,
});
const rowgate = await useTestbed({ config: join(folder, 'config') });
const [withReplies, withNone] = await loadTests(rowgate.config);

test('a test gives replies and expects calls, with no wait for a rate, and reaches no service', async () => {
  expect(await runTest(rowgate, withReplies)).toEqual([]);
  expect(service.calls).toEqual([]);
});

test('a call that the test has no reply for fails it', async () => {
  expect(await runTest(rowgate, withNone)).toMatchObject([{ message: '"replies" has none for tax GET /rates' }]);
});
