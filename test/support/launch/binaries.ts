import { execFile } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { ServerName } from '../server-names.js';

export const IS_ROOT = process.getuid?.() === 0;

const INSTALL_SCRIPT = fileURLToPath(new URL('../../../scripts/install-servers.sh', import.meta.url));

// Under root Postgres runs as another user, who cannot look into root's home. The install script has the same rule.
const CACHE_HOME = IS_ROOT ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const CACHE_DIR = join(CACHE_HOME, 'rowgate', 'servers');

const PROGRAMS: Record<ServerName, string> = { postgres: 'initdb', rabbitmq: 'rabbitmq-server', redis: 'redis-server' };

export interface Binaries {
  /** The folder that holds the server's programs. */
  readonly dir: string;
  /** A PATH on which those programs find their helpers, such as the Erlang of the same installation. */
  readonly path: string;
}

let lastInstall: Promise<unknown> = Promise.resolve();

/** Finds a server's programs, and installs them first if they are missing and that can be done without root. */
export async function obtainBinaries(name: ServerName): Promise<Binaries> {
  const found = findBinaries(name);
  if (found) return found;

  // One at a time, because they share a folder.
  const install = lastInstall.then(() => promisify(execFile)('bash', [INSTALL_SCRIPT, '--no-root', name]));
  lastInstall = install.catch(() => {});
  const complaint = await install.then(
    () => '',
    (error) => `\n${error.stderr}`,
  );

  const installed = findBinaries(name);
  if (installed) return installed;
  throw new Error(`${PROGRAMS[name]} is not installed. Run: scripts/install-servers.sh ${name}${complaint}`);
}

function findBinaries(name: ServerName): Binaries | undefined {
  const systemPath = process.env.PATH ?? '';
  const chosen = process.env.TEST_SERVERS_DIR;
  const candidates = chosen
    ? [join(chosen, 'bin')]
    : [...debianFolders(), ...systemPath.split(delimiter), join(CACHE_DIR, 'bin')];

  const folder = candidates.find((candidate) => existsSync(join(candidate, PROGRAMS[name])));
  if (!folder) return undefined;

  // A lone link to initdb has no postgres beside it.
  const dir = name === 'postgres' ? dirname(realpathSync(join(folder, PROGRAMS[name]))) : folder;
  return { dir, path: [folder, systemPath].join(delimiter) };
}

/** Debian keeps Postgres off the PATH, and puts a wrapper there for RabbitMQ that serves the system's instance only. */
function debianFolders(): string[] {
  const postgres = '/usr/lib/postgresql';
  const versions = existsSync(postgres) ? readdirSync(postgres).sort((a, b) => Number(b) - Number(a)) : [];
  return [...versions.map((version) => join(postgres, version, 'bin')), '/usr/lib/rabbitmq/bin'];
}
