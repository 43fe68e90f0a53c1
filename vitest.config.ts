import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.js';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    setupFiles: ['test/support/setup-file.ts'],
    // Most tests wait on a server or a timer, so three at once suit even a machine with two cores.
    maxWorkers: 3,
    isolate: false,
    sequence: { sequencer: LongestFirst },
    // For a test that hangs. They are generous, so that a busy machine fails nothing.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
