import { once } from 'node:events';
import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { createServer, type Server, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Admin } from '../admin/operations.js';
import { errorText } from '../errors/error-text.js';
import { Conflict, UsageError } from '../errors/usage-error.js';
import { type DevReply, isDevRunning, socketPath } from './dev-client.js';

/**
 * Serves the other commands, and thereby locks the folder: two PGlites would corrupt one database. Unlike a lock file,
 * a socket shows whether its owner is still alive. Requests wait until there is an `admin`.
 */
export async function claimFolder(folder: string, admin: Promise<Admin>): Promise<Server> {
  const path = socketPath(folder);
  const isNew = (await mkdir(folder, { recursive: true, mode: 0o700 })) !== undefined;
  if (isNew) await writeFile(join(folder, '.gitignore'), '*\n');
  await mkdir(dirname(path), { recursive: true });
  await chmod(dirname(path), 0o700);

  const server = createServer({ allowHalfOpen: true }, (socket) => void answer(socket, admin));
  if (await tryListen(server, path)) return server;

  if (!(await isDevRunning(folder))) {
    await rm(path, { force: true });
    if (await tryListen(server, path)) return server;
  }
  throw new UsageError(`Another \`rowgate dev\` is using ${folder}. Stop it, or set ROWGATE_DEV_DIR.`);
}

async function tryListen(server: Server, path: string): Promise<boolean> {
  try {
    await once(server.listen(path), 'listening');
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
}

async function answer(socket: Socket, admin: Promise<Admin>): Promise<void> {
  // A command that is interrupted goes away without its reply.
  socket.on('error', () => {});

  let reply: DevReply;
  try {
    const { name, request } = JSON.parse(await text(socket.iterator({ destroyOnReturn: false })));
    const perform = (await admin) as (name: string, request: unknown) => Promise<unknown>;
    reply = { result: await perform(name, request) };
  } catch (error) {
    reply = { error: errorText(error), isUsage: error instanceof UsageError && !(error instanceof Conflict) };
  }
  socket.end(JSON.stringify(reply));
}
