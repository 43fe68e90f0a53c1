import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { DefinitionError } from '../../definition/definition-error.js';
import { Conflict, NotFound, UsageError } from '../../errors/usage-error.js';
import { classify } from '../../postgres/error-class.js';
import { discreetErrorText } from '../../worker/context.js';
import type { Installation } from '../installation.js';
import { createAdmin, type OperationName } from '../operations.js';
import { Seals } from '../read-only/seals.js';
import { performReadOnly } from '../read-only/views.js';
import { callerOf, HttpError, requireLoopback, type Tokens } from './access.js';
import { serveConsole } from './console-files.js';
import { openApiDescription } from './openapi.js';
import { PUBLISH, publishRequest } from './publish-route.js';
import { readRequest } from './read-request.js';
import { type ApiRoute, ROUTES } from './routes.js';

export interface AdminOptions extends Tokens {
  readonly installation: Installation;
  readonly log: Logger;
  /** The size of the largest message. */
  readonly bodyBytes: number;
  readonly isLoopbackOnly: boolean;
  /** Adds further routes under /api, behind the same checks. */
  readonly moreRoutes?: (api: FastifyInstance) => void;
}

const REQUEST_BYTES = 64 * 1024;

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Adds the API under /api and the console at /. The caller sees to it that there is a token, or loopback only. */
export function serveAdmin(server: FastifyInstance, options: AdminOptions): void {
  server.register(async (admin) => {
    admin.addHook('onRequest', async (request, reply) => {
      reply.headers(HEADERS);
      if (options.isLoopbackOnly) requireLoopback(request);
    });

    admin.setErrorHandler((error: FastifyError, request, reply) => {
      const { status, text } = refusalFor(error, request);
      if (status === 401) reply.header('www-authenticate', 'Bearer');
      if (status === 500) options.log.error({ route: request.routeOptions.url, reason: text }, 'A request failed');
      return reply.code(status).send({ error: text });
    });

    await serveConsole(admin);
    admin.register(async (api) => serveApi(api, options), { prefix: '/api' });
  });
}

function serveApi(api: FastifyInstance, options: AdminOptions): void {
  const installationFor = (request: FastifyRequest) => ({
    ...options.installation,
    caller: callerOf(request, options),
  });

  // Before any of the body is read.
  api.addHook('onRequest', async (request) => {
    const onlyReads = request.method === 'GET' || request.method === 'HEAD';
    if (callerOf(request, options).isReadOnly && !onlyReads) throw new HttpError(403, 'This token is read-only.');
  });
  api.setNotFoundHandler(() => {
    throw new NotFound('There is no such route. /api/openapi.json lists them.');
  });

  const seals = new Seals(options.token ?? '');
  const description = openApiDescription();
  api.get('/openapi.json', async () => description);
  api.get('/caller', async (request) => callerOf(request, options));

  for (const [name, route] of Object.entries<ApiRoute>(ROUTES)) {
    api.route({
      method: route.method,
      url: route.path,
      // In a JSON string, a message's quotes and line ends take two bytes each.
      bodyLimit: REQUEST_BYTES + (route.isLarge ? 2 * options.bodyBytes : 0),
      handler(request) {
        const installation = installationFor(request);
        const { request: given, sealed } = readRequest(route, request, seals);
        if (installation.caller.isReadOnly) {
          return performReadOnly(installation, seals, name as OperationName, given, sealed);
        }
        return (createAdmin(installation) as (name: string, request: unknown) => unknown)(name, given);
      },
    });
  }

  options.moreRoutes?.(api);

  api.register(async (raw) => {
    raw.removeAllContentTypeParsers();
    raw.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
    raw.post(PUBLISH.path, { bodyLimit: options.bodyBytes }, async (request, reply) => {
      return reply.code(202).send(await publishRequest(installationFor(request), request));
    });
  });
}

function refusalFor(error: FastifyError, request: FastifyRequest): { status: number; text: string } {
  const text = error.message;
  if (error instanceof NotFound) return { status: 404, text };
  if (error instanceof Conflict || error instanceof DefinitionError) return { status: 409, text };
  if (error instanceof UsageError) return { status: 400, text };
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return {
      status: 413,
      text: `The body is too large. This route takes ${request.routeOptions.bodyLimit} bytes at most.`,
    };
  }
  if (error.code === 'FST_ERR_CTP_INVALID_MEDIA_TYPE') {
    return {
      status: 415,
      text: 'The Content-Type is missing or wrong. For JSON, send "Content-Type: application/json".',
    };
  }
  if (error.statusCode !== undefined) return { status: error.statusCode, text };

  return { status: classify(error) === 'unavailable' ? 503 : 500, text: discreetErrorText(error) };
}
