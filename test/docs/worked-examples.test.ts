import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadTests } from '../../src/authoring/testing/load-tests.js';
import { describeFailures, runTest } from '../../src/authoring/testing/run-test.js';
import { explainPlan } from '../../src/plan/explain/explain-plan.js';
import { explanationText } from '../../src/plan/explain/explanation-text.js';
import { loadPlan } from '../../src/plan/load-plan.js';
import { useTestbed } from '../../src/vitest.js';
import { temporaryFolder } from '../support/folder.js';
import { blocksOf } from './pages.js';

const [tickets, explained] = blocksOf('docs/guides/sql.md');

const SCHEMA = `${tickets?.text}
  create table visits (id int primary key);
  create table old_visits (id int primary key);
  create table photos (visit_id int references visits);
  create table depots (code text primary key, bays int);`;

const TESTS = `
tests:
  - name: an Agent job that goes to its handler on failure succeeds
    given: { visits: [{ id: 1 }], old_visits: [{ id: 1 }] }
    when: [{ run: visits.tidy }]
    expect:
      rows: { visits: [{ id: 1 }] }
      published: [{ type: ops.alert, queue: alerts }]

  - name: an Agent job that quits reporting success on failure succeeds, and keeps its earlier steps
    given: { visits: [{ id: 1 }], photos: [{ visit_id: 1 }] }
    when: [{ run: visits.tidy }]
    expect:
      rows: { visits: [{ id: 1 }], old_visits: [{ id: 1 }] }
      published: []

  - name: an ODI mapping that lists its key rejects every duplicate, and keeps the errors of earlier runs
    when:
      - { run: depots.import, file: twice.csv, status: failed }
      - { run: depots.import, file: no-bays.csv, status: failed }
    expect:
      rows: { depots: [] }
      queries: [{ sql: select count(*) from rowgate.rejected_rows, rows: [{ count: 3 }] }]

  - name: an ODI mapping that recycles by key lets a newer row replace a rejected one
    when:
      - { run: depots.import, file: no-bays.csv, status: failed }
      - { run: depots.import, file: mended.csv }
    expect:
      rows: { depots: [{ code: B, bays: 4 }], rowgate.rejected_rows: [] }
`;

const folder = temporaryFolder(afterAll, {
  ...Object.fromEntries(blocksOf('docs/getting-started/coming-from.md').map(({ file, text }) => [file, text])),
  'config/types/ticket.opened.yaml':
    '{ type: ticket.opened, steps: [{ name: add, insert: tickets, set: { title: $message.id } }] }',
  'config/schema.sql': SCHEMA,
  'config/tests/coming-from.yaml': TESTS,
  'config/tests/twice.csv': 'code,bays\nA,1\nA,2\n',
  'config/tests/no-bays.csv': 'code,bays\nB,0\n',
  'config/tests/mended.csv': 'code,bays\nB,4\n',
});
const rowgate = await useTestbed({ config: join(folder, 'config') });

for (const each of await loadTests(rowgate.config)) {
  test(each.name, async () => expect(describeFailures(await runTest(rowgate, each))).toEqual([]));
}

test('explain says of the trigger what the page on SQL shows', async () => {
  const { config, db } = rowgate;
  const type = config.types.find(({ name }) => name === 'ticket.opened');

  const lines = explanationText(await explainPlan(db, await loadPlan(db, type)));
  expect(lines.join('\n')).toContain(explained.text);
});
