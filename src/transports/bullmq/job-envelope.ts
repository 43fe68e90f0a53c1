import { isUtf8 } from 'node:buffer';
import type { OutgoingMessage, ReceivedMessage } from '../transport.js';
import type { JobHead } from './scripts/take.js';

/** What a job has no place for, kept in its options as `rowgate`. BullMQ refuses many ids, and drops repeated ones. */
type Envelope = Pick<OutgoingMessage, 'id' | 'contentType' | 'headers'>;

const NO_HEADERS = Object.freeze({});
const QUOTE = 0x22;

/** The arguments of the ADD script for one message. */
export function jobArguments({ id, name, body, contentType, headers }: OutgoingMessage): (string | Buffer)[] {
  const rowgate: Envelope = { id, contentType, headers };
  // BullMQ's tools parse every job's data, so a body that is not JSON is shown to them as a string.
  const data = isJson(body) ? '' : JSON.stringify(body.toString());

  return [name, JSON.stringify({ attempts: 0, rowgate, tm: telemetryOf(headers) }), body, data];
}

export function messageOfJob(queue: string, head: JobHead, data: Buffer): ReceivedMessage {
  const [jobId, name, timestamp, redelivered, mark, options, , retried] = head;
  const envelope = options ? envelopeIn(options) : undefined;
  const { body, contentType } = envelope ? { body: data, contentType: envelope.contentType } : contentOf(data);

  return {
    id: envelope ? envelope.id : jobId,
    idScope: envelope ? undefined : timestamp || undefined,
    mark: mark || undefined,
    body,
    contentType,
    name: name || undefined,
    routingKey: undefined,
    timestampMs: Number(timestamp) || undefined,
    headers: (envelope ? envelope.headers : options && traceHeadersIn(options)) || NO_HEADERS,
    redelivered,
    ticket: `${queue}:${timestamp || ''}:${jobId}`,
    retried,
  };
}

/** A ticket holds the job's creation time because BullMQ reuses ids. One that a migration made names no queue. */
export function readTicket(ticket: string): { queue: string; timestamp: string; id: string } {
  const [queue = '', timestamp = '', ...id] = ticket.split(':');
  return { queue, timestamp, id: id.join(':') };
}

/** A job's data is always JSON, so a producer of CSV, XML or ready-made JSON sends it as one string. */
function contentOf(data: Buffer): Pick<ReceivedMessage, 'body' | 'contentType'> {
  if (data[0] !== QUOTE || !isJson(data)) return { body: data, contentType: 'application/json' };
  return { body: Buffer.from(JSON.parse(data.toString())), contentType: 'text/plain; charset=utf-8' };
}

function envelopeIn(options: string): Envelope | undefined {
  try {
    const { rowgate } = JSON.parse(options);
    return typeof rowgate?.id === 'string' ? rowgate : undefined;
  } catch {
    return undefined;
  }
}

function isJson(body: Buffer): boolean {
  try {
    JSON.parse(body.toString());
    return isUtf8(body);
  } catch {
    return false;
  }
}

type Headers = OutgoingMessage['headers'];

/** BullMQ keeps a job's `telemetry.metadata` as the option `tm`, and bullmq-otel fills it with W3C headers as JSON. */
function telemetryOf(headers: Headers): string | undefined {
  const found = traceHeadersOf(headers);
  return found && JSON.stringify(found);
}

function traceHeadersIn(options: string): Headers {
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
