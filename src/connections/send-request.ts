import { EventEmitter } from 'node:events';
import type { Dispatcher } from 'undici';
import type { HttpConnection } from '../definition/connection-definition.js';
import { basicCredentialOf } from './credentials.js';

export interface HttpRequest {
  readonly method: string;
  /** Percent-encoded, and added to the path of the connection's URL. */
  readonly path: string;
  /** Percent-encoded, without its `?`. */
  readonly query?: string | undefined;
  /** Their names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Buffer | undefined;
}

export interface HttpReply {
  readonly status: number;
  readonly retryAfterMs?: number | undefined;
  /** Undefined if it is longer than was allowed. */
  readonly body: Buffer | undefined;
}

/** A call got no whole reply. The message holds nothing of the URL or the headers. */
export class NoReply extends Error {
  override readonly name: string = 'NoReply';

  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

const MAX_REDIRECTS = 5;
const TIMED_OUT = { name: 'Timeout', code: 'ETIMEDOUT' };

/** One call as metrics and spans see it. */
export interface CallReport {
  readonly method: string;
  /** The status of the reply, or the code of the `NoReply`. */
  readonly result: number | string;
  readonly ms: number;
  readonly headers: HttpRequest['headers'];
}

export const callObservers = new WeakMap<HttpConnection, (call: CallReport) => void>();

/** For tests: what answers in place of a connection's service. */
export const standIns = new WeakMap<HttpConnection, (request: HttpRequest) => HttpReply>();

/** Loaded at the first call, which most commands never make. Its idle sockets keep no process alive. */
let agent: Promise<Dispatcher> | undefined;

/** Makes one call, within the connection's timeout. A redirect is followed only within the connection's origin. */
export async function sendRequest(
  connection: HttpConnection,
  request: HttpRequest,
  maxBytes: number,
): Promise<HttpReply> {
  const standIn = standIns.get(connection);
  if (standIn) return standIn(request);

  const { method, headers } = request;
  const startedAt = performance.now();
  const report = (result: number | string) =>
    callObservers.get(connection)?.({ method, result, ms: performance.now() - startedAt, headers });

  try {
    const reply = await exchange(connection, request, maxBytes);
    report(reply.status);
    return reply;
  } catch (error) {
    if (error instanceof NoReply) report(error.code);
    throw error;
  }
}

async function exchange(connection: HttpConnection, request: HttpRequest, maxBytes: number): Promise<HttpReply> {
  agent ??= import('undici').then(({ Agent }) => new Agent({ headersTimeout: 0, bodyTimeout: 0 }));
  const dispatcher = await agent;

  const { method, body = null } = request;
  const url = new URL(connection.url);
  const { origin } = url;
  const headers = { ...baseHeaders(url, request), ...request.headers, ...connection.headers };
  let path = pathOf(url, request);

  // undici takes this in place of an AbortSignal, which is slow to make.
  const signal = Object.assign(new EventEmitter(), { aborted: false });
  const timer = setTimeout(() => {
    signal.aborted = true;
    signal.emit('abort');
  }, connection.timeoutMs);

  try {
    for (let redirects = 0; ; redirects++) {
      const reply = await dispatcher.request({ origin, path, method, headers, body, signal });
      const next = redirectOf(reply, method, origin + path);

      if (next?.origin !== origin || redirects === MAX_REDIRECTS) {
        const retryAfterMs = parseRetryAfter(reply.headers['retry-after']);
        return { status: reply.statusCode, retryAfterMs, body: await readUpTo(reply.body, maxBytes) };
      }
      await reply.body.dump();
      path = next.pathname + next.search;
    }
  } catch (error) {
    const { name, code = name } = signal.aborted ? TIMED_OUT : (error as NodeJS.ErrnoException);
    const why = signal.aborted ? `within ${connection.timeoutMs} ms` : `(${code})`;
    throw new NoReply(`The connection "${connection.name}" gave no reply ${why}.`, code);
  } finally {
    clearTimeout(timer);
  }
}

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

/** The same call may well succeed later. */
export function isTransient(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

function baseHeaders(url: URL, { body }: HttpRequest): Record<string, string> {
  const headers: Record<string, string> = { accept: 'application/json', 'user-agent': 'rowgate' };

  if (body !== undefined) headers['content-type'] = 'application/json';
  if (url.username || url.password) headers.authorization = `Basic ${basicCredentialOf(url)}`;
  return headers;
}

function pathOf({ pathname, search }: URL, { path, query }: HttpRequest): string {
  const whole = path === '' ? pathname : `${pathname.replace(/\/$/, '')}/${path.replace(/^\//, '')}`;
  const parameters = [search.slice(1), query].filter(Boolean).join('&');
  return parameters ? `${whole}${whole.includes('?') ? '&' : '?'}${parameters}` : whole;
}

/** Only 307 and 308 ask for anything but a GET to be sent again. */
function redirectOf({ statusCode, headers }: Dispatcher.ResponseData, method: string, from: string): URL | undefined {
  const repeats = [307, 308].includes(statusCode) || (method === 'GET' && [301, 302, 303].includes(statusCode));
  const { location } = headers;
  return repeats && typeof location === 'string' && URL.canParse(location, from) ? new URL(location, from) : undefined;
}

/** The header holds seconds or a date. */
function parseRetryAfter(header: string | string[] | undefined): number | undefined {
  if (typeof header !== 'string') return undefined;

  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? ms : undefined;
}

async function readUpTo(body: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;

  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
