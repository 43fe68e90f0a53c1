import { join, relative, resolve } from 'node:path';
import { UsageError } from '../errors/usage-error.js';
import type { WorkerSettings } from '../worker/settings.js';

/** The limit of macOS, which is the lower. Node cuts a longer path without a word. */
const LONGEST_SOCKET_PATH = 103;

/** Where `dev` keeps its database and its socket: beside the config folder, so that every command finds it. */
export function devFolder(configDir: string, settings: WorkerSettings): string {
  return settings.devDir ? resolve(settings.devDir) : resolve(configDir, '..', '.rowgate');
}

/** The folder of the socket is open to its owner alone. That is all the access control there is. */
export function socketPath(folder: string): string {
  const absolute = join(folder, 'run', 'dev.sock');
  const path = [absolute, relative('.', absolute)].find((each) => Buffer.byteLength(each) <= LONGEST_SOCKET_PATH);
  if (path) return path;

  throw new UsageError(`The path ${absolute} is too long for a socket. Set ROWGATE_DEV_DIR to a shorter one.`);
}
