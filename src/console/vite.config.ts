import { defineConfig } from 'vite';

export default defineConfig({
  // Relative addresses let a proxy serve the console under any path.
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../../dist/console',
    emptyOutDir: true,
    assetsDir: '',
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    // The designer, with its editors and the YAML parser, is one file that only its own page loads.
    chunkSizeWarningLimit: 800,
    rolldownOptions: { checks: { pluginTimings: false, moduleLevelDirective: false } },
  },
});
