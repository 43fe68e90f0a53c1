import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { loadTests } from '../../src/authoring/testing/load-tests.js';
import { describeFailures, runTest } from '../../src/authoring/testing/run-test.js';
import { warningsOf } from '../../src/authoring/warnings.js';
import { unindexedLookups } from '../../src/plan/explain/explain-plan.js';
import { loadSamplePlan } from '../../src/plan/load-plan.js';
import { useTestbed } from '../../src/vitest.js';
import { blocksOf, PAGES } from '../docs/pages.js';
import { REPOSITORY, temporaryFolder } from '../support/folder.js';

/** One config folder with the files of all the pages, so that one database serves them all. */
function assembleConfig(): string {
  // Not UTC, so that a recipe shows whether it depends on the project's zone.
  const files: Record<string, string> = { 'config/rowgate.yaml': 'timezone: America/New_York\n' };
  for (const { file, text } of PAGES.filter((page) => page.startsWith('docs/recipes/')).flatMap(blocksOf)) {
    if (file) files[file] = (files[file] ?? '') + text;
  }

  const config = join(temporaryFolder(afterAll, files), 'config');
  for (const folder of ['tests', 'samples']) {
    cpSync(join(REPOSITORY, 'test/recipes', folder), join(config, folder), { recursive: true });
  }
  return config;
}

/** Those of github.com, and of each version of Enterprise Server. One that several share counts once. */
function githubExamples(): { event: string; payload: any }[] {
  const root = join(REPOSITORY, 'node_modules/@octokit/webhooks-examples');

  const all = readdirSync(root)
    .filter((name) => name === 'api.github.com' || name.startsWith('ghes-'))
    .flatMap((name) => JSON.parse(readFileSync(join(root, name, 'index.json'), 'utf8')))
    .flatMap(({ name, examples }) => examples.map((payload) => ({ event: name, payload })));
  return [...new Map(all.map((example) => [JSON.stringify(example), example])).values()];
}

for (const provider of ['GITHUB', 'STRIPE']) vi.stubEnv(`${provider}_WEBHOOK_SECRET`, 'unused');
vi.stubEnv('CRM_DATABASE_URL', 'postgres://unused.invalid/crm');
for (const name of ['TAX_URL', 'TAX_TOKEN', 'ERP_URL', 'ERP_SECRET']) vi.stubEnv(name, 'https://unused.invalid');
const rowgate = await useTestbed({ config: assembleConfig() });

for (const each of await loadTests(rowgate.config)) {
  test(each.name, async () => expect(describeFailures(await runTest(rowgate, each))).toEqual([]));
}

test('no recipe earns a warning', async () => {
  const { config, db } = rowgate;
  for (const type of config.types) {
    expect([...warningsOf(type), ...(await unindexedLookups(db, await loadSamplePlan(db, type)))]).toEqual([]);
  }
});

test('every example of a GitHub event is stored whole, with what it mentions', { timeout: 180_000 }, async () => {
  const examples = githubExamples();
  expect(examples.length).toBeGreaterThan(300);

  const refused = [];
  for (const [index, { event, payload }] of examples.entries()) {
    const headers = { 'x-github-event': event };
    const { status, reason } = await rowgate.send('github.event', payload, { headers, id: String(index) });
    if (status !== 'success') refused.push(`${index} ${event}: ${reason}`);
  }
  expect(refused).toEqual([]);

  const stored = await rowgate.query('select event, payload::text from github_events order by delivery::int');
  expect(stored.map(({ event, payload }) => ({ event, payload: JSON.parse(payload as string) }))).toEqual(examples);

  const mentioned = (keysOf) => [...new Set(examples.flatMap(({ payload }) => keysOf(payload) ?? []))].sort();
  const keys = async (key, table) =>
    (await rowgate.query(`select ${key} as key from ${table}`)).map((row) => row.key).sort();

  expect(await keys('id', 'repositories')).toEqual(mentioned(({ repository }) => repository?.id));
  expect(await keys("repository_id || '#' || number", 'issues')).toEqual(
    mentioned(({ repository, issue }) => issue && `${repository.id}#${issue.number}`),
  );
  expect(await keys("repository_id || '@' || sha", 'commits')).toEqual(
    mentioned(({ repository, commits }) => commits?.map(({ id }) => `${repository.id}@${id}`)),
  );
});
