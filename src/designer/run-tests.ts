import { loadTests } from '../authoring/testing/load-tests.js';
import { describeFailures, runTest } from '../authoring/testing/run-test.js';
import { Testbed } from '../authoring/testing/testbed.js';
import type { Config } from '../definition/config.js';
import { DefinitionError } from '../definition/definition-error.js';
import { loadDraft, pathWithin } from './load-draft.js';
import type { RouteRequest, RouteResult, TestResult } from './protocol.js';

/** Lends a database in memory, apart from that of `dev`, with the definitions as they are saved. */
export async function withTestbed<Result>(
  dir: string,
  work: (testbed: Testbed, config: Config) => Promise<Result>,
): Promise<Result> {
  const { config, errors } = await loadDraft(dir);
  if (!config || errors.length > 0) throw new DefinitionError(errors);

  const testbed = new Testbed(config);
  try {
    return await work(testbed, config);
  } finally {
    await testbed.close();
  }
}

export function runTests(dir: string, { path, subject }: RouteRequest<'runTests'>): Promise<RouteResult<'runTests'>> {
  return withTestbed(dir, async (testbed, config) => {
    const tests: TestResult[] = [];

    for (const test of await loadTests(config)) {
      const { name, location, events } = test;
      const ownPath = pathWithin(dir, location.file);
      if (path !== undefined && path !== ownPath) continue;
      if (subject !== undefined && !events.some((event) => event.subject === subject || event.type === subject))
        continue;

      await testbed.reset();
      tests.push({
        name,
        path: ownPath,
        line: location.line,
        failures: describeFailures(await runTest(testbed, test)),
      });
    }
    return { tests };
  });
}
