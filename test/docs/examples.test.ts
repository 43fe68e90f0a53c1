import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { parseType } from '../../src/definition/parse-type.js';
import { staticCheckSchema } from '../../src/definition/schema/checks-schema.js';
import { settingsSchema } from '../../src/definition/schema/settings-schema.js';
import { sharedStepsSchema } from '../../src/definition/schema/shared-steps-schema.js';
import { stepSchema } from '../../src/definition/schema/step-schema.js';
import { testFileSchema } from '../../src/definition/schema/test-schema.js';
import { typeSchema } from '../../src/definition/schema/type-schema.js';
import { workflowSchema } from '../../src/definition/schema/workflow-schema.js';
import { REPOSITORY, temporaryFolder } from '../support/folder.js';
import { runCli } from '../support/rowgate.js';
import { blocksOf, PAGES } from './pages.js';

/** The top keys of Kubernetes, Compose and Prometheus. */
const FOREIGN = /^(apiVersion|services|groups|scrape_configs):/m;

/** What an excerpt may be a part of. */
const WHOLES = [
  typeSchema,
  stepSchema,
  sharedStepsSchema,
  settingsSchema,
  staticCheckSchema,
  workflowSchema,
  workflowSchema.shape.tasks.element,
  testFileSchema,
  testFileSchema.shape.tests.element,
].map((schema) => z.strictObject(schema.shape).partial());

const ANY_FUNCTION = new Proxy({}, { get: () => () => null, getOwnPropertyDescriptor: () => ({ configurable: true }) });

// The recipes are run, with their own extensions, in test/recipes.
const examples = PAGES.filter((page) => !page.startsWith('docs/recipes/'))
  .flatMap(blocksOf)
  .filter(({ language, text }) => language === 'yaml' && !FOREIGN.test(text));

test.each(examples)('the YAML at $place is a whole type that compiles, or a valid excerpt', ({ text, place }) => {
  const expanded = text.replace(/"?\$\{\w+(?::-([^}]*))?\}"?/g, (_, fallback = 'name') => fallback);
  const value = parse(expanded, { merge: true });

  if (value.type && value.steps) {
    const extensions = { scripts: ANY_FUNCTION, hooks: ANY_FUNCTION };
    expect(parseType(expanded, { file: place, extensions }).name).toBe(value.type);
    return;
  }

  for (const excerpt of [value].flat()) {
    const issues = WHOLES.map((schema) => schema.safeParse(excerpt).error?.issues ?? []);
    const known = issues.filter(
      (each) => !each.some(({ code, path }) => code === 'unrecognized_keys' && path.length === 0),
    );
    expect((known.length > 0 ? known : issues).sort((a, b) => a.length - b.length)[0]).toEqual([]);
  }
});

test('the test file in the page on testing passes against the example, and fails with a diff once it is wrong', async () => {
  const example = blocksOf('docs/guides/testing.md').find(({ language }) => language === 'yaml')?.text ?? '';
  const cwd = temporaryFolder(onTestFinished, {
    'config/tests/manual-right.yaml': example,
    'config/tests/manual-wrong.yaml': example.replace('total: 83.40', 'total: 83.41'),
  });
  cpSync(join(REPOSITORY, 'config'), join(cwd, 'config'), { recursive: true });

  const { code, stdout } = await runCli(['test', 'manual-'], { cwd });
  expect(stdout).toMatch(
    /right\.yaml\n {2}pass.*wrong\.yaml\n {2}FAIL.*total: expected 83\.41, found 83\.4\n.*1 of 2 tests failed/s,
  );
  expect(code).toBe(1);
}, 180_000);
