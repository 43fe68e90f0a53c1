import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from './ports.js';

export interface ServiceCall {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  /** By `performance.now()`. */
  readonly at: number;
}

export interface ServiceReply {
  readonly status?: number;
  readonly headers?: Record<string, string>;
  /** Anything but a text is sent as JSON. */
  readonly body?: unknown;
}

export interface Service {
  readonly url: string;
  readonly calls: readonly ServiceCall[];
  /** The most calls that it has had under way at once. */
  readonly mostAtOnce: number;
  close(): void;
}

/** An HTTP service on loopback, for connections to call. */
export async function startService(
  answer: (call: ServiceCall, response: ServerResponse) => ServiceReply | Promise<ServiceReply>,
): Promise<Service> {
  let atOnce = 0;

  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    const call = { method, url, headers, at: performance.now(), body: await text(request).catch(() => '') };
    service.calls.push(call);
    service.mostAtOnce = Math.max(service.mostAtOnce, ++atOnce);

    const { status = 200, body = '', ...reply } = await answer(call, response);
    atOnce--;
    response.writeHead(status, reply.headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, LOOPBACK), 'listening');

  const service = {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    calls: [] as ServiceCall[],
    mostAtOnce: 0,
    close: () => void server.close().closeAllConnections(),
  };
  return service;
}
