import { once } from 'node:events';
import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { dirname, join, relative, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Admin } from '../admin/operations.js';
import { errorText } from '../errors/error-text.js';
import { Conflict, UsageError } from '../errors/usage-error.js';
import type { WorkerSettings } from '../worker/settings.js';

/** The limit of macOS, which is the lower. Node cuts a longer path without a word. */
const LONGEST_SOCKET_PATH = 103;

/** A connection carries one request and one reply, each a JSON text that ends with its half of the stream. */
type DevReply = { readonly result: unknown } | { readonly error: string; readonly isUsage: boolean };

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

export async function isDevRunning(folder: string): Promise<boolean> {
  const socket = await reach(folder);
  socket?.destroy();
  return socket !== undefined;
}

/** Performs operations in the `dev` that runs in a folder. */
export function devAdmin(folder: string): Admin {
  async function perform(name: string, request: unknown): Promise<unknown> {
    const socket = await reach(folder);
    if (!socket) {
      throw new UsageError(
        'DATABASE_URL and BROKER_URL are not set, and `rowgate dev` is not running here. Set them, or start it.',
      );
    }

    const answer = await text(socket.end(JSON.stringify({ name, request })));
    if (!answer) throw new Error('`rowgate dev` stopped before it answered.');

    const reply: DevReply = JSON.parse(answer);
    if ('error' in reply) throw reply.isUsage ? new UsageError(reply.error) : new Error(reply.error);
    return reply.result;
  }

  return perform as Admin;
}

async function reach(folder: string): Promise<Socket | undefined> {
  const socket = connect(socketPath(folder));

  try {
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** Where `dev` keeps its database and its socket: beside the config folder, so that every command finds it. */
export function devFolder(configDir: string, settings: WorkerSettings): string {
  return settings.devDir ? resolve(settings.devDir) : resolve(configDir, '..', '.rowgate');
}

/** The folder of the socket is open to its owner alone. That is all the access control there is. */
function socketPath(folder: string): string {
  const absolute = join(folder, 'run', 'dev.sock');
  const path = [absolute, relative('.', absolute)].find((each) => Buffer.byteLength(each) <= LONGEST_SOCKET_PATH);
  if (path) return path;

  throw new UsageError(`The path ${absolute} is too long for a socket. Set ROWGATE_DEV_DIR to a shorter one.`);
}
