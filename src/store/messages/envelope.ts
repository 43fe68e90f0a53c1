import { fieldsOf, headersOf } from '../../transports/header-fields.js';
import type { ReceivedMessage } from '../../transports/transport.js';
import { stringifyForJsonb } from '../../values/json/json.js';

/** What came with a body, as a record keeps it. */
export interface Envelope {
  readonly id?: string | null;
  readonly contentType?: string | null;
  readonly contentEncoding?: string;
  readonly name?: string | null;
  readonly routingKey?: string | null;
  readonly timestampMs?: number | null;
  readonly headers?: Record<string, unknown>;
}

export function envelopeText(message: ReceivedMessage): string {
  return stringifyForJsonb({
    id: message.id ?? null,
    contentType: message.contentType ?? null,
    ...(message.contentEncoding && { contentEncoding: message.contentEncoding }),
    name: message.name ?? null,
    routingKey: message.routingKey ?? null,
    timestampMs: message.timestampMs ?? null,
    headers: fieldsOf(headersOf(message)),
  });
}

export function messageFrom(envelope: Envelope | null, body: Buffer, redelivered = false): ReceivedMessage {
  return {
    id: envelope?.id ?? undefined,
    idScope: undefined,
    mark: undefined,
    body,
    contentType: envelope?.contentType ?? undefined,
    contentEncoding: envelope?.contentEncoding,
    name: envelope?.name ?? undefined,
    routingKey: envelope?.routingKey ?? undefined,
    timestampMs: envelope?.timestampMs ?? undefined,
    headers: envelope?.headers ?? {},
    redelivered,
  };
}
