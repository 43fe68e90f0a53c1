import { type FastifyInstance, fastify } from 'fastify';
import { errorText } from '../errors/error-text.js';
import { UsageError } from '../errors/usage-error.js';
import type { WorkerSettings } from './settings.js';
import type { Worker } from './worker.js';

/** How long a client may take to send its request. */
const REQUEST_MS = 60_000;
/** A name has up to 200 characters, and each may take nine once it is escaped. */
const LONGEST_PARAMETER = 200 * 9;

/** The worker's one HTTP server. Further routes are registered on it before `listen`. */
export function createHttpServer(worker: () => Worker | undefined): FastifyInstance {
  const server = fastify({
    forceCloseConnections: true,
    requestTimeout: REQUEST_MS,
    routerOptions: { maxParamLength: LONGEST_PARAMETER },
  });

  server.get('/healthz', async () => ({ alive: true }));
  server.get('/readyz', async (_request, reply) => {
    const problems = worker()?.problems() ?? ['Starting'];
    const ready = problems.length === 0;
    return reply.code(ready ? 200 : 503).send({ ready, problems });
  });
  server.get('/metrics', async (_request, reply) => {
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send((await worker()?.metrics()) ?? '');
  });

  return server;
}

/** Resolves to the server's address. */
export async function listen(server: FastifyInstance, { host, port }: WorkerSettings): Promise<string> {
  try {
    return await server.listen({ host, port });
  } catch (error) {
    throw new UsageError(`Cannot listen on ${host}:${port}. Choose another HOST or PORT. (${errorText(error)})`);
  }
}
