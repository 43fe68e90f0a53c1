import type { Caller } from '../../admin/installation.js';
import type { OperationName, RequestOf, ResultOf } from '../../admin/operations.js';

export class ApiError extends Error {
  /** @param status 0 where no answer came */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface Description {
  readonly paths: Record<string, Record<string, { readonly operationId: string }>>;
}

const routes = new Map<string, { method: string; path: string }>();

/** The token lasts as long as the tab. The name is no secret, and is remembered. */
export const credentials = {
  get token(): string {
    return sessionStorage.getItem('rowgate.token') ?? '';
  },
  get name(): string {
    return localStorage.getItem('rowgate.name') ?? '';
  },
  set(token: string, name: string): void {
    sessionStorage.setItem('rowgate.token', token);
    localStorage.setItem('rowgate.name', name);
  },
};

/** Checks the token, and learns from the API's own description where each operation is. */
export async function connect(): Promise<Caller> {
  const [caller, { paths }] = await Promise.all([send<Caller>('/caller'), send<Description>('/openapi.json')]);

  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId }] of Object.entries(methods)) routes.set(operationId, { method, path });
  }
  return caller;
}

export function perform<Name extends OperationName>(name: Name, request: RequestOf<Name>): Promise<ResultOf<Name>> {
  const route = routes.get(name);
  if (!route) throw new Error(`This worker does not offer ${name}. Reload the page.`);

  const rest = new Map(Object.entries(request as object).filter(([, value]) => value !== undefined));
  const path = route.path.replace(/\{(\w+)\}/g, (_, parameter: string) => {
    const value = rest.get(parameter);
    rest.delete(parameter);
    return encodeURIComponent(value);
  });

  if (route.method === 'post') return send(path, JSON.stringify(Object.fromEntries(rest)));
  const pairs = [...rest].flatMap(([key, value]) => [value].flat().map((each) => [key, String(each)]));
  return send(`${path}?${new URLSearchParams(pairs)}`);
}

async function send<Result>(path: string, body?: string): Promise<Result> {
  const { token, name } = credentials;
  const headers = {
    'rowgate-actor': encodeURIComponent(name || 'Console'),
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body && { 'content-type': 'application/json' }),
  };

  const response = await fetch(`api${path}`, { method: body ? 'POST' : 'GET', headers, body }).catch(() => {
    throw new ApiError(0, 'The worker cannot be reached. It may be restarting, or your connection may be down.');
  });
  if (response.ok) return response.json();

  // A proxy's refusal is not JSON.
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.error ?? `The request failed with the status ${response.status}.`);
}
