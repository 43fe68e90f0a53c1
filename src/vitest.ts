import { afterAll, beforeEach, describe, test } from 'vitest';
import { loadTests } from './authoring/testing/load-tests.js';
import { describeFailures, runTest } from './authoring/testing/run-test.js';
import { Testbed } from './authoring/testing/testbed.js';
import { loadConfig } from './definition/load.js';
import type { TypedExtensions } from './library/extensions.js';

export type { SentMessage } from './authoring/testing/deliveries.js';
export type { GivenReply, MadeCall } from './authoring/testing/services.js';
export type { PublishedMessage, Testbed } from './authoring/testing/testbed.js';

/** Starting a database takes seconds, and more on a busy machine. */
const START_LIMIT_MS = 120_000;

export interface TestbedOptions {
  /** The config folder. Default: `config`. */
  readonly config?: string | undefined;
  /** Stand in for those of the same names in the folder's `extensions.ts`. */
  readonly extensions?: TypedExtensions | undefined;
}

/**
 * Opens a database in memory for the enclosing suite, and resets it before each test.
 *
 * ```ts
 * const rowgate = await useTestbed();
 *
 * test('an order is stored', async () => {
 *   expect(await rowgate.send('order.placed', order)).toMatchObject({ status: 'success' });
 * });
 * ```
 */
export async function useTestbed({ config = 'config', extensions }: TestbedOptions = {}): Promise<Testbed> {
  const testbed = new Testbed(await loadConfig(config, process.env, extensions));

  beforeEach(() => testbed.reset(), START_LIMIT_MS);
  afterAll(() => testbed.close());
  return testbed;
}

/** Declares a Vitest test for each test in the config folder's `tests`. */
export function testDefinitions(options: TestbedOptions = {}): void {
  describe(`the tests in ${options.config ?? 'config'}`, async () => {
    const testbed = await useTestbed(options);

    for (const each of await loadTests(testbed.config)) {
      test(each.name, async () => {
        const failures = await runTest(testbed, each);
        if (failures.length > 0) throw new Error(describeFailures(failures).join('\n'));
      });
    }
  });
}
