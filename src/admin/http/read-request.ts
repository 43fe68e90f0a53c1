import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { UsageError } from '../../errors/usage-error.js';
import type { Seals } from '../read-only/seals.js';
import type { ApiRoute } from './routes.js';

/** Gathers a route's request from the path and the query or body, opens what is sealed in it, and checks it. */
export function readRequest(route: ApiRoute, { params, query, body = {} }: FastifyRequest, seals: Seals) {
  // Were it ignored, a limit in the query would leave a discard with none.
  if (route.method === 'POST' && Object.keys(query as object).length > 0) {
    throw new UsageError('A POST takes its request as a JSON body, not in the query.');
  }
  if (typeof body !== 'object' || body === null || Array.isArray(body)) {
    throw new UsageError('The body must be a JSON object.');
  }

  const fromUrl = Object.entries({ ...(query as object), ...(params as object) }).map(([name, value]) => {
    return [name, typed(route.request.shape[name], value)];
  });
  const given = { ...body, ...Object.fromEntries(fromUrl) };
  const [key, cause] = [seals.open(given.key), seals.open(given.cause)];
  const opened = { ...given, ...(key && { key }), ...(cause && { cause }) };
  return { request: checked(route.request, opened), sealed: { key: key !== undefined, cause: cause !== undefined } };
}

export function checked<Request>(schema: z.ZodType<Request>, given: unknown): Request {
  const result = schema.safeParse(given);
  if (result.success) return result.data;

  const problems = result.error.issues.map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  throw new UsageError(problems.slice(0, 10).join('; '));
}

/** In a URL everything is text. */
function typed(schema: unknown, value: unknown): unknown {
  const inner = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? schema.unwrap() : schema;
  if (inner instanceof z.ZodArray) return [value].flat();
  if (inner instanceof z.ZodBoolean && (value === 'true' || value === 'false')) return value === 'true';
  return inner instanceof z.ZodNumber && value !== '' ? Number(value) : value;
}
