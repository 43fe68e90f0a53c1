import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { blocksOf } from '../docs/pages.js';
import { REPOSITORY, temporaryFolder, writeFiles } from '../support/folder.js';
import { environment, spawnWorker } from '../support/rowgate.js';
import { until } from '../support/wait.js';
import { eventually } from '../worker/trail-site.js';

const HANG_MS = 480_000;

async function run(cwd: string, file: string, ...args: string[]): Promise<string> {
  // Vitest's NODE_ENV would have the console built for tests.
  const env = environment({ NODE_ENV: undefined });
  const { stdout } = await promisify(execFile)(file, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** A clone that has never been built. Packing the checkout itself would rebuild dist/ under the other tests. */
const clone = temporaryFolder(afterAll);

beforeAll(async () => {
  const listed = await run(REPOSITORY, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0').filter((name) => name && existsSync(join(REPOSITORY, name)))) {
    cpSync(join(REPOSITORY, file), join(clone, file));
  }
  symlinkSync(join(REPOSITORY, 'node_modules'), join(clone, 'node_modules'));
});

async function startProject(source: string): Promise<string> {
  const project = temporaryFolder(onTestFinished, { 'package.json': '{ "type": "module" }' });
  await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source);
  await run(project, 'npx', '--no', 'rowgate', 'init');
  expect(await run(project, 'npx', '--no', 'rowgate', 'test')).toContain('2 tests passed.');

  const dev = await spawnWorker(['dev'], { cwd: project, cliPath: join(project, 'node_modules/.bin/rowgate') });
  onTestFinished(async () => void (await dev.kill()));
  await until(() => `dev is ready. Its log:\n${dev.output}`, dev.isReady, HANG_MS / 2);

  const page = await fetch(dev.url);
  const script = /<script[^>]* src="([^"]+)"/.exec(await page.text())?.[1] ?? 'missing';
  expect((await fetch(new URL(script, page.url))).headers.get('content-type')).toContain('javascript');

  await run(project, 'npx', '--no', 'rowgate', 'publish', 'customer.saved', 'config/samples/customer.json');
  await eventually(() => dev.output).toContain('succeeded=1');
  expect(await dev.stop()).toBe(0);
  return project;
}

// For a git URL npm installs the dependencies and then packs the project in this same way.
test("packed and installed, it starts a project that works, and the manual's TypeScript compiles against it", {
  timeout: HANG_MS,
}, async () => {
  const tarball = (await run(clone, 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
  const project = await startProject(join(clone, tarball));

  const schema = /\$schema=(.*)/.exec(readFileSync(join(project, 'config/types/customer.saved.yaml'), 'utf8'))?.[1];
  expect(JSON.parse(readFileSync(resolve(project, 'config/types', schema ?? ''), 'utf8')).required).toContain('steps');

  const examples = ['docs/guides/library.md', 'docs/guides/testing.md']
    .flatMap(blocksOf)
    .filter(({ language }) => language === 'ts');
  writeFiles(project, Object.fromEntries(examples.map(({ file, text }) => [file, text])));
  writeFiles(project, {
    'wrong.ts': `import type { Messages } from './messages.js';
      // @ts-expect-error The email address is required.
      export const body: Messages['customer.saved'] = { name: 'x' };`,
    'tsconfig.json': JSON.stringify({
      compilerOptions: { module: 'nodenext', strict: true, noEmit: true, declaration: true, types: ['node'] },
    }),
  });

  mkdirSync(join(project, 'node_modules/@types'), { recursive: true });
  for (const path of ['node_modules/vitest', 'node_modules/@types/node']) {
    rmSync(join(project, path), { recursive: true, force: true });
    symlinkSync(join(REPOSITORY, path), join(project, path));
  }

  await run(project, 'npx', '--no', 'rowgate', 'types', '--out', 'messages.ts');
  await run(project, join(REPOSITORY, 'node_modules/.bin/tsc'));

  const report = await run(project, join(REPOSITORY, 'node_modules/.bin/vitest'), 'run', '--reporter=json');
  expect(JSON.parse(report)).toMatchObject({ numPassedTests: 3, numFailedTests: 0 });
});
