import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { loadTests } from '../../authoring/testing/load-tests.js';
import { describeFailures, runTest } from '../../authoring/testing/run-test.js';
import type { TestCase } from '../../authoring/testing/test-case.js';
import { Testbed } from '../../authoring/testing/testbed.js';
import { loadConfig } from '../../definition/load.js';
import { UsageError } from '../../errors/usage-error.js';
import { globalOptions } from '../options.js';
import { counted, printLines, printResult } from '../output.js';

export function define(command: Command): void {
  command
    .argument('[filters...]', 'run only the tests whose name or file has one of these texts')
    .action((filters: string[]) => test(command, filters));
}

async function test(command: Command, filters: readonly string[]): Promise<void> {
  const { config: configDir, json } = globalOptions(command);
  const config = await loadConfig(configDir, process.env);
  const tests = choose(await loadTests(config), filters, configDir);

  const testbed = new Testbed(config);
  const results = [];

  try {
    for (const [index, each] of tests.entries()) {
      const { name, location } = each;
      await testbed.reset();
      const failures = await runTest(testbed, each);
      results.push({ name, file: location.file, passed: failures.length === 0, failures });
      if (json) continue;

      if (location.file !== tests[index - 1]?.location.file) printLines([location.file]);
      printLines([`  ${failures.length === 0 ? 'pass' : 'FAIL'}  ${name}`]);
      printLines(describeFailures(failures).map((line) => `        ${line}`));
    }
  } finally {
    await testbed.close();
  }

  const failed = results.filter(({ passed }) => !passed).length;
  const summary = `${failed > 0 ? `${failed} of ` : ''}${counted(tests.length, 'test')} ${failed > 0 ? 'failed' : 'passed'}.`;
  printResult(command, { passed: tests.length - failed, failed, tests: results }, ['', summary]);
  if (failed > 0) process.exitCode = 1;
}

function choose(tests: readonly TestCase[], filters: readonly string[], configDir: string): readonly TestCase[] {
  if (tests.length === 0) throw new UsageError(`There are no tests in ${join(configDir, 'tests')}.`);
  if (filters.length === 0) return tests;

  const chosen = tests.filter(({ name, location: { file } }) =>
    filters.some((text) => name.includes(text) || file.includes(text) || resolve(file) === resolve(text)),
  );
  if (chosen.length === 0) throw new UsageError(`No test has ${filters.join(' or ')} in its name or its file's.`);
  return chosen;
}
