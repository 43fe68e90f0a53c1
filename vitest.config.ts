import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.js';

/** A mocked module would be seen by every later file in the same process. */
const MOCKING = ['test/batch/same-as-one-at-a-time.test.ts'];

/** The limits are for a test that hangs. They are generous, so that a busy machine fails nothing. */
const COMMON = { testTimeout: 120_000, hookTimeout: 120_000, setupFiles: ['test/support/setup-file.ts'] };

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // Most tests wait on a server or a timer, so three at once suit even a machine with two cores.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...COMMON, name: 'shared', include: ['test/**/*.test.ts'], exclude: MOCKING, isolate: false } },
      { test: { ...COMMON, name: 'isolated', include: MOCKING } },
    ],
  },
});
