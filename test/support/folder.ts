import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));

export type Files = Readonly<Record<string, string | Buffer>>;

/** A temporary folder with these files. Pass `onTestFinished` or `afterAll` to say when it goes. */
export function temporaryFolder(whenDone: (remove: () => void) => void, files: Files = {}): string {
  const dir = mkdtempSync(join(tmpdir(), 'rowgate-'));
  whenDone(() => rmSync(dir, { recursive: true, force: true }));

  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}
