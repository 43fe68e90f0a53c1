// Bundles the built library as CommonJS, for loaders that cannot require an ES module, such as Jest's.
import { relative } from 'node:path';
import { build } from 'vite';

const OUT = 'dist/commonjs';

/** Dependencies that have no CommonJS build, and their own dependencies. */
const ES_MODULES_ONLY = ['@exodus/bytes', 'encoding-sniffer', 'p-limit', 'uuid', 'yocto-queue'];

/** A module goes on finding files from where it stands in dist/. */
function withOwnUrl(code: string, path: string): string {
  const file = `require('node:path').join(__dirname, ${JSON.stringify(relative(OUT, path))})`;
  return code.replaceAll('import.meta.url', `require('node:url').pathToFileURL(${file}).href`);
}

await build({
  configFile: false,
  logLevel: 'warn',
  define: { IS_COMMONJS: 'true' },
  plugins: [{ name: 'own-url', transform: withOwnUrl }],
  ssr: { noExternal: ES_MODULES_ONLY },
  build: {
    ssr: 'dist/index.js',
    outDir: OUT,
    rolldownOptions: {
      checks: { pluginTimings: false },
      output: { format: 'cjs', entryFileNames: '[name].cjs', chunkFileNames: '[name].cjs', dynamicImportInCjs: false },
    },
  },
});
