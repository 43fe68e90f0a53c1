import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

export const LOOPBACK = '127.0.0.1';

// Below the range from which systems number outgoing connections, so that none of those takes the port before its
// server listens, or while that server is down for a restart. And above 10080, to which `fetch` refuses to connect.
const FIRST_PORT = 10_100;
const LAST_PORT = 32_000;

const handedOut = new Set<number>();

/** A loopback port on which nothing listens. A process never gets the same one twice. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    if (handedOut.has(port)) continue;

    handedOut.add(port);
    if (await isFree(port)) return port;
  }
}

/** Returns the port, which the system chooses if none is given. */
export async function listenOnLoopback(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer();
  try {
    await listenOnLoopback(server, port);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }

  await once(server.close(), 'close');
  return true;
}
