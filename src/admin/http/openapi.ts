import { createRequire } from 'node:module';
import { z } from 'zod';
import { PUBLISH } from './publish-route.js';
import { type ApiRoute, ROUTES } from './routes.js';

const json = (schema: object) => ({ 'application/json': { schema } });

const REFUSAL = {
  description:
    '400 a bad request, 401 no valid token, 403 the read-only token, 404, 409, 413 too large, 503 a server is down',
  content: json({ type: 'object', required: ['error'], properties: { error: { type: 'string' } } }),
};

/** The API in OpenAPI 3.1, from the schemas that check its requests. */
export function openApiDescription(): object {
  const { version } = createRequire(import.meta.url)('../../../package.json');
  const paths: Record<string, Record<string, object>> = {};

  function add(method: string, path: string, operation: object): void {
    const template = path.replace(/:(\w+)/g, '{$1}');
    paths[template] = { ...paths[template], [method.toLowerCase()]: operation };
  }

  for (const [name, route] of Object.entries<ApiRoute>(ROUTES)) add(route.method, route.path, describe(name, route));
  add('POST', PUBLISH.path, {
    operationId: 'publishMessage',
    summary: PUBLISH.summary,
    parameters: [...parametersOf(PUBLISH.request, PUBLISH.path), ...parametersOf(PUBLISH.headers, '', 'header')],
    requestBody: { content: { '*/*': {} } },
    responses: responses(202, 'The broker has it'),
  });

  return {
    openapi: '3.1.0',
    info: { title: 'Rowgate admin API', version },
    servers: [{ url: '/api' }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths,
  };
}

function describe(operationId: string, { method, path, summary, request }: ApiRoute): object {
  const common = { operationId, summary, responses: responses(200, 'Done') };
  const parameters = parametersOf(request, path);
  if (method === 'GET') return { ...common, parameters };

  const inPath = parameters.filter((parameter) => parameter.in === 'path');
  const inBody = Object.entries(request.shape).filter(([name]) => !inPath.some((parameter) => parameter.name === name));
  const { $schema: _, ...schema } = z.toJSONSchema(z.strictObject(Object.fromEntries(inBody)));
  return { ...common, parameters: inPath, requestBody: { required: 'required' in schema, content: json(schema) } };
}

function parametersOf(request: z.ZodObject, path: string, otherwise = 'query') {
  const { properties = {}, required = [] } = z.toJSONSchema(request, { io: 'input' });

  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: path.split('/').includes(`:${name}`) ? 'path' : otherwise,
    required: required.includes(name),
    schema,
  }));
}

function responses(status: number, description: string): object {
  return { [status]: { description, content: json({ type: 'object' }) }, default: REFUSAL };
}
