import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** Release 0.1.0. */
const COMMIT = '48b05e4';
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const CACHE = join(ROOT, 'node_modules/.cache');

const run = (cwd: string, file: string, ...args: string[]) => promisify(execFile)(file, args, { cwd });

/**
 * The path of the released command line, which is built once from the git history. It gets the dependencies of its own
 * lock file, so that what it stores is what it stored then.
 */
export async function releasedCli(): Promise<string> {
  const folder = join(CACHE, `rowgate-${COMMIT}`);

  if (!existsSync(folder)) {
    await mkdir(CACHE, { recursive: true });
    const draft = await mkdtemp(`${folder}-`);
    const paths = ['src', 'package.json', 'package-lock.json', 'tsconfig.json'];

    await run(ROOT, 'git', 'archive', `--output=${draft}/source.tar`, COMMIT, ...paths).catch((cause) => {
      throw new Error(`This test needs commit ${COMMIT}. In a shallow clone, run git fetch --unshallow.`, { cause });
    });
    await run(draft, 'tar', '-xf', 'source.tar');
    await run(draft, 'npm', 'ci', '--omit=dev', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund');
    await run(draft, join(ROOT, 'node_modules/.bin/tsc'), '--noCheck', '--declaration', 'false');
    await rename(draft, folder);
  }
  return join(folder, 'dist/cli/main.js');
}
