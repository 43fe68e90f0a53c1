import { createReadStream, openSync, rmSync, unlinkSync } from 'node:fs';
import { mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { errorText } from '../errors/error-text.js';
import { UsageError } from '../errors/usage-error.js';

/** What errors call a file, or `-`. */
export function inputName(file: string): string {
  return file === '-' ? 'Standard input' : file;
}

/** The bytes of a file, or of standard input for `-`, piece by piece. */
export async function* streamInput(file: string): AsyncIterable<Buffer> {
  try {
    yield* file === '-' ? process.stdin : createReadStream(file);
  } catch (error) {
    throw new UsageError(`${inputName(file)} cannot be read: ${errorText(error)}`);
  }
}

export function readInput(file: string): Promise<Buffer> {
  return buffer(streamInput(file));
}

/** Copies standard input to a file that lasts until this process exits. A load may read it twice, or within `dev`. */
export async function saveStandardInput(): Promise<string> {
  if (process.stdin.isTTY) throw new UsageError('"-" reads standard input. Pipe the rows in, or name a file.');

  const folder = await mkdtemp(join(tmpdir(), 'rowgate-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));

  const path = join(folder, 'stdin');
  if (process.platform === 'linux') {
    // Only the open descriptor keeps the file, so even a kill leaves no data behind.
    const descriptor = openSync(path, 'wx', 0o600);
    unlinkSync(path);
    await symlink(`/proc/${process.pid}/fd/${descriptor}`, path);
  }
  await writeFile(path, streamInput('-'));
  return path;
}
