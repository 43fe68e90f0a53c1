import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import type { Admin } from '../admin/operations.js';
import { UsageError } from '../errors/usage-error.js';
import { socketPath } from './folder.js';

/** A connection carries one request and one reply, each a JSON text that ends with its half of the stream. */
export type DevReply = { readonly result: unknown } | { readonly error: string; readonly isUsage: boolean };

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
