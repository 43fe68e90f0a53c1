import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Limits for a test that hangs. They are generous, so that a busy machine fails nothing.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on a server, so two at once suit even a machine with two cores.
    maxWorkers: 2,
  },
});
