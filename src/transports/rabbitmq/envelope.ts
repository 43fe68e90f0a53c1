import type { Message, MessageProperties, Options } from 'amqplib';
import type { ReceivedMessage } from '../transport.js';
import type { Publication } from './publisher.js';
import { LONGEST_TTL_MS } from './topology.js';

const MARK = 'x-rowgate-mark';
const ROUTING_KEY = 'x-rowgate-routing-key';
const REDELIVERED = 'x-rowgate-redelivered';
const REASON = 'x-rowgate-reason';
/** The length of the JSON at the start of the body that holds properties which amqplib could not encode. */
const PACKED = 'x-rowgate-packed';

/** Not the producer's data. On a copy, CC would route it to other queues and x-death could get it dropped as a cycle. */
const BOOKKEEPING = /^(x-rowgate-.*|x-death|x-(first|last)-death-.*|x-delivery-count|x-acquired-count|CC|BCC)$/;

const NO_HEADERS = Object.freeze({});

type Headers = Readonly<Record<string, unknown>>;

export function receive(message: Message): ReceivedMessage {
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
    routingKey: textOf(headers[ROUTING_KEY]) ?? message.fields.routingKey,
    timestampMs: millisecondsOf(properties.timestamp),
    headers: producersHeaders(headers),
    redelivered: message.fields.redelivered || headers[REDELIVERED] === true,
  };
}

/** How often a quorum queue has had the message returned to it. */
export function deliveryCount({ properties }: Message): number {
  return Number(properties.headers?.['x-delivery-count'] ?? 0);
}

/** A copy that comes back to a worker. Without a new mark it counts as the same delivery over again. */
export function workingCopy(message: Message, queue: string, mark: string | undefined): Publication {
  const received = receive(message);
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

export function deadCopy(message: Message, queue: string, reason: string, retentionMs: number): Publication {
  const received = receive(message);
  const { body } = received;
  const expiration = retentionMs <= LONGEST_TTL_MS ? Math.ceil(retentionMs) : undefined;

  return {
    routingKey: queue,
    body,
    options: { ...copyOptions(message, received, { [REASON]: reason }), expiration },
    fallback: () => ({ body, options: { headers: { [REASON]: reason }, expiration } }),
  };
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
    const properties: MessageProperties = { ...JSON.parse(message.content.toString('utf8', 0, length)) };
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

/** AMQP counts seconds, but many producers send `Date.now()`. As seconds, this bound is past the year 5000. */
function millisecondsOf(timestamp: number | undefined): number | undefined {
  if (timestamp === undefined) return undefined;
  return timestamp < 1e11 ? timestamp * 1000 : timestamp;
}

function textOf(header: unknown): string | undefined {
  return typeof header === 'string' ? header : undefined;
}
