import { existsSync } from 'node:fs';
import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { untilAnswering } from './launch/answering.js';
import { IS_ROOT } from './launch/binaries.js';
import { startDaemon } from './launch/daemon.js';
import { freePort, LOOPBACK } from './ports.js';

/** Undefined until `scripts/install-servers.sh pgbouncer` has run. */
export const PGBOUNCER = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'pgbouncer'))
  .find(existsSync);

/** Puts PgBouncer, in transaction mode, in front of a database for one test. Gives the URL by way of it. */
export async function behindPgBouncer(databaseUrl: string, serverConnections: number): Promise<string> {
  const { hostname, port, pathname, username, password } = new URL(databaseUrl);
  const ownPort = await freePort();
  const folder = await mkdtemp(join(tmpdir(), 'rowgate-pgbouncer-'));
  const settings = join(folder, 'pgbouncer.ini');
  const login = `user=${username}${password && ` password=${decodeURIComponent(password)}`}`;

  await chmod(folder, 0o755);
  await writeFile(
    settings,
    `[databases]
pooled = host=${hostname} port=${port || 5432} dbname=${pathname.slice(1)} ${login}
[pgbouncer]
listen_addr = ${LOOPBACK}
listen_port = ${ownPort}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = ${serverConnections}
server_round_robin = 1
`,
  );

  // It refuses to run as root.
  const daemon = await startDaemon({
    file: PGBOUNCER as string,
    args: [...(IS_ROOT ? ['-u', 'nobody'] : []), settings],
  });
  onTestFinished(() => daemon.end('SIGKILL').then(() => rm(folder, { recursive: true })));

  const url = `postgres://${username}@${LOOPBACK}:${ownPort}/pooled`;
  await untilAnswering('postgres', url);
  return url;
}
