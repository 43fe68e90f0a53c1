import type { Message, MessageProperties, Options } from 'amqplib';
import { millisecondsOf } from '../header-fields.js';
import type { DroppedMessage, ReceivedMessage } from '../transport.js';
import type { Publication } from './publisher.js';
import { LONGEST_TTL_MS } from './topology.js';

const MARK = 'x-rowgate-mark';
const ROUTING_KEY = 'x-rowgate-routing-key';
const REDELIVERED = 'x-rowgate-redelivered';
const REASON = 'x-rowgate-reason';
/** When a dead letter's copy expires, in milliseconds since 1970. */
const EXPIRES_AT = 'x-rowgate-expires-at';
/** The length of the JSON at the start of the body that holds properties which amqplib could not encode. */
const PACKED = 'x-rowgate-packed';

/** Not the producer's data. On a copy, CC would route it to other queues and x-death could get it dropped as a cycle. */
const BOOKKEEPING = /^(x-rowgate-.*|x-death|x-(first|last)-death-.*|x-delivery-count|x-acquired-count|CC|BCC)$/;

/** By the reason in x-death. */
const DROPPED_BECAUSE = new Map([
  ['expired', 'it expired in its queue'],
  ['maxlen', 'its queue was at its length limit'],
  ['delivery_limit', 'it reached the delivery limit of its queue'],
  ['rejected', 'another consumer rejected it'],
]);

const NO_HEADERS = Object.freeze({});

type Headers = Readonly<Record<string, unknown>>;

export function receivedMessageOf(message: Message, routingKey = message.fields.routingKey): ReceivedMessage {
  const { properties, content } = unpack(message);
  const headers: Headers = properties.headers ?? NO_HEADERS;

  return {
    id: properties.messageId || undefined,
    idScope: undefined,
    mark: textOf(headers[MARK]),
    body: content,
    contentType: properties.contentType,
    contentEncoding: properties.contentEncoding || undefined,
    name: properties.type,
    routingKey: textOf(headers[ROUTING_KEY]) ?? routingKey,
    timestampMs: properties.timestamp === undefined ? undefined : millisecondsOf(properties.timestamp),
    headers: producersHeaders(headers),
    redelivered: message.fields.redelivered || headers[REDELIVERED] === true,
  };
}

/** Of a message in QUEUE.dead. A copy that somebody moved back, and that RabbitMQ then dropped, has x-death too. */
export function isDeadCopy({ properties: { headers } }: Message): boolean {
  return typeof headers?.[REASON] === 'string' && headers['x-death'] === undefined;
}

/** For any other message in QUEUE.dead. */
export function receiveDropped(message: Message): DroppedMessage {
  const cause = DROPPED_BECAUSE.get(message.properties.headers?.['x-death']?.[0]?.reason ?? '');

  return {
    ...receivedMessageOf(message, routingKeyBeforeDeath(message)),
    // RabbitMQ does not say whether a worker had it before it was dropped.
    redelivered: true,
    reason: cause ? `RabbitMQ dropped this message: ${cause}.` : 'This message was found in the dead-letter queue.',
    wasCollectedBefore: message.fields.redelivered,
  };
}

function routingKeyBeforeDeath({ properties }: Message): string | undefined {
  return textOf(properties.headers?.['x-death']?.[0]?.['routing-keys']?.[0]);
}

/** How often a quorum queue has had the message returned to it. */
export function deliveryCount({ properties }: Message): number {
  return Number(properties.headers?.['x-delivery-count'] ?? 0);
}

/** A copy that comes back to a worker. Without a new mark it counts as the same delivery over again. */
export function workingCopy(message: Message, queue: string, mark: string | undefined): Publication {
  const received = receivedMessageOf(message);
  const options = copyOptions(
    message,
    received,
    mark ? { [MARK]: mark } : { [MARK]: received.mark, [REDELIVERED]: true },
  );

  const fallback = () => {
    const packed = Buffer.from(JSON.stringify(options));
    return { body: Buffer.concat([packed, received.body]), options: { headers: { [PACKED]: packed.length } } };
  };
  return { routingKey: queue, body: received.body, options, fallback };
}

export function deadCopy(
  message: Message,
  queue: string,
  reason: string,
  retentionMs: number,
  received = receivedMessageOf(message),
): Publication {
  const { body } = received;
  const expiration = retentionMs <= LONGEST_TTL_MS ? Math.ceil(retentionMs) : undefined;
  const headers = { [REASON]: reason, [EXPIRES_AT]: expiration === undefined ? undefined : Date.now() + expiration };

  return {
    routingKey: queue,
    body,
    options: { ...copyOptions(message, received, headers), expiration },
    fallback: () => ({ body, options: { headers, expiration } }),
  };
}

/** The same copy again, for the time that it has left. */
export function renewedDeadCopy(message: Message, queue: string): Publication {
  const { headers = {}, expiration = Number.POSITIVE_INFINITY } = message.properties;
  const leftMs = typeof headers[EXPIRES_AT] === 'number' ? headers[EXPIRES_AT] - Date.now() : Number(expiration);
  return deadCopy(message, queue, headers[REASON], Math.max(0, leftMs));
}

function copyOptions(message: Message, received: ReceivedMessage, added: Headers): Options.Publish {
  return {
    ...unpack(message).properties,
    // RabbitMQ refuses another user's id, and the producer's expiration would cut a delay short.
    userId: undefined,
    expiration: undefined,
    headers: { ...received.headers, [ROUTING_KEY]: received.routingKey, ...added },
  };
}

function unpack(message: Message): Pick<Message, 'properties' | 'content'> {
  const length: unknown = message.properties.headers?.[PACKED];
  if (typeof length !== 'number') return message;

  try {
    const properties: MessageProperties = { ...JSON.parse(message.content.toString('utf8', 0, length), withBuffers) };
    return { properties, content: message.content.subarray(length) };
  } catch {
    // A producer has passed the header on with a body of its own.
    return message;
  }
}

function producersHeaders(headers: Headers): Headers {
  for (const name in headers) {
    if (BOOKKEEPING.test(name)) {
      return Object.fromEntries(Object.entries(headers).filter(([key]) => !BOOKKEEPING.test(key)));
    }
  }
  return headers;
}

/** Undoes what `JSON.stringify` makes of a buffer. */
function withBuffers(_name: string, value: { type?: unknown; data?: unknown } | null): unknown {
  return value?.type === 'Buffer' && Array.isArray(value.data) ? Buffer.from(value.data) : value;
}

function textOf(header: unknown): string | undefined {
  return typeof header === 'string' ? header : undefined;
}
