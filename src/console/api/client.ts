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

/** A change has no such limit, since giving up on it would not stop it. */
const READ_SECONDS = 30;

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
  const [caller, { paths }] = await Promise.all([get<Caller>('/caller'), get<Description>('/openapi.json')]);

  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId }] of Object.entries(methods)) routes.set(operationId, { method, path });
  }
  return caller;
}

export function perform<Name extends OperationName>(
  name: Name,
  request: RequestOf<Name>,
  signal?: AbortSignal,
): Promise<ResultOf<Name>> {
  const route = routes.get(name);
  if (!route) throw new Error(`This worker does not offer ${name}. Reload the page.`);

  const rest = new Map(Object.entries(request as object).filter(([, value]) => value !== undefined));
  const path = route.path.replace(/\{(\w+)\}/g, (_, parameter: string) => {
    const value = rest.get(parameter);
    rest.delete(parameter);
    return encodeURIComponent(value);
  });

  if (route.method === 'post') return post(path, Object.fromEntries(rest));
  const pairs = [...rest].flatMap(([key, value]) => [value].flat().map((each) => [key, String(each)]));
  return get(`${path}?${new URLSearchParams(pairs)}`, signal);
}

/** @param signal aborts a read that nothing on show waits for any longer */
export function get<Result>(path: string, signal?: AbortSignal): Promise<Result> {
  const timeout = AbortSignal.timeout(READ_SECONDS * 1000);

  return send(path, { signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]) }, () =>
    timeout.aborted
      ? `The worker has not answered within ${READ_SECONDS} seconds.`
      : 'The worker cannot be reached. It may be restarting, or your connection may be down.',
  );
}

function post<Result>(path: string, request: object): Promise<Result> {
  const silence = 'No answer came from the worker. The change may still have been made, so look before you repeat it.';
  return send(path, { method: 'POST', body: JSON.stringify(request) }, () => silence);
}

/** @param silence what to say if no answer comes */
export async function send<Result>(path: string, init: RequestInit, silence: () => string): Promise<Result> {
  const { token, name } = credentials;
  const headers = {
    'rowgate-actor': encodeURIComponent(name || 'Console'),
    ...(token && { authorization: `Bearer ${token}` }),
    ...(init.body && { 'content-type': 'application/json' }),
  };

  function unanswered(): never {
    throw new ApiError(0, silence());
  }

  const response = await fetch(`api${path}`, { ...init, headers }).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);

  // A proxy's refusal is not JSON.
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.error ?? `The request failed with the status ${response.status}.`);
}
