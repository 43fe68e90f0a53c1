import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

interface OtlpSpan {
  readonly name: string;
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly status: { readonly code: number };
  readonly attributes: readonly { key: string; value: object }[];
}

/** Takes OTLP over HTTP on loopback, for one test. */
export async function startCollector(status = 200) {
  const requests: { path: string | undefined; contentType: string | undefined; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, contentType: request.headers['content-type'], body: await buffer(request) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  /** Those that were sent as JSON. */
  function spans() {
    const sent: OtlpSpan[] = requests.flatMap(
      ({ body }) => JSON.parse(String(body)).resourceSpans[0].scopeSpans[0].spans,
    );
    return sent.map((span) => ({
      ...span,
      attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
    }));
  }

  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, spans };
}
