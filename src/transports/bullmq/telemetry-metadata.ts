import type { OutgoingMessage } from '../transport.js';

type Headers = OutgoingMessage['headers'];

/** BullMQ keeps a job's `telemetry.metadata` as the option `tm`, and bullmq-otel fills it with W3C headers as JSON. */
export function telemetryOf(headers: Headers): string | undefined {
  const found = traceHeadersOf(headers);
  return found && JSON.stringify(found);
}

export function traceHeadersIn(options: string): Headers {
  try {
    return traceHeadersOf(JSON.parse(JSON.parse(options).tm ?? 'null'));
  } catch {
    return undefined;
  }
}

function traceHeadersOf(headers: Headers): Headers {
  if (typeof headers?.traceparent !== 'string') return undefined;

  const { traceparent, tracestate } = headers;
  return typeof tracestate === 'string' ? { traceparent, tracestate } : { traceparent };
}
