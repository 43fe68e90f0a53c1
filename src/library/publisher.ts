import { type Logger, pino } from 'pino';
import { type Config, typeNamed, withWorkflowTypes } from '../definition/config.js';
import { errorText } from '../errors/error-text.js';
import { openTransport } from '../transports/open.js';
import { BrokerError, type OutgoingMessage, type Transport } from '../transports/transport.js';
import { retrying } from '../util/retry.js';
import { newMessageId } from '../values/message-id.js';
import { queueNamed } from '../worker/consuming/queues.js';
import { encodeBody } from './encode-body.js';

const BATCH_MESSAGES = 2000;
const BATCH_BYTES = 8 * 1024 * 1024;
/** AMQP's limit. It holds on BullMQ too, so that a change of broker changes nothing. */
const MAX_ID_BYTES = 255;
const RETRY = { attempts: Number.POSITIVE_INFINITY, delaysMs: [250] };

export interface PublisherOptions {
  /** `amqp(s)://` for RabbitMQ, `redis(s)://` for BullMQ. */
  readonly brokerUrl: string;
  /** A config folder. With one, an unknown type is refused, and each type's own queue is used and made if need be. */
  readonly config?: string | undefined;
  /** How long to go on trying while the broker is down or refuses. Default: 10,000. */
  readonly retryForMs?: number | undefined;
  readonly log?: Logger | undefined;
}

export interface PublishOptions<Body = unknown> {
  /** A second message with the same id changes nothing. Default: a new UUID. */
  readonly id?: string | ((body: Body) => string) | undefined;
  /** Default: the type's queue in `config`, else the name of the type. */
  readonly queue?: string | undefined;
  /** What `$message.name` reads. Default: the name of the type. */
  readonly name?: string | undefined;
  /** A `Date` is sent as ISO 8601 text. */
  readonly headers?: Readonly<Record<string, string | number | boolean | Date>> | undefined;
  /** For a body of text or bytes, such as `text/csv`. */
  readonly contentType?: string | undefined;
}

/**
 * Sends messages, and connects whenever it has to. A body of text or bytes is sent as it is. Any other becomes JSON,
 * in which a `bigint` or a decimal.js `Decimal` keeps every digit.
 */
export class Publisher<Messages = Record<string, unknown>> {
  private readonly sending = new Set<Promise<unknown>>();
  private readonly declared = new Set<string>();
  private closed = false;

  /** Use `createPublisher`. */
  constructor(
    private readonly transport: Transport,
    private readonly config: Config | undefined,
    private readonly retryForMs: number,
  ) {}

  /** Resolves to the message's id once the broker has confirmed it. */
  async publish<Type extends keyof Messages & string>(
    type: Type,
    body: Messages[Type],
    options: PublishOptions<Messages[Type]> = {},
  ): Promise<string> {
    const [id] = await this.track(() => this.sendAll(type, [body], options));
    return id as string;
  }

  /** Sends a message for each body, in order and in batches. Resolves to their ids once all are confirmed. */
  async publishAll<Type extends keyof Messages & string>(
    type: Type,
    bodies: Iterable<Messages[Type]> | AsyncIterable<Messages[Type]>,
    options: PublishOptions<Messages[Type]> & { readonly id?: (body: Messages[Type]) => string } = {},
  ): Promise<string[]> {
    if (typeof options.id === 'string')
      throw new TypeError('Each message needs its own id, so "id" must be a function.');
    if (typeof bodies === 'string')
      throw new TypeError('publishAll takes a list of bodies. For one body, use publish.');
    return this.track(() => this.sendAll(type, bodies, options));
  }

  /** Waits for the calls that are under way, and disconnects. */
  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.sending);
    await this.transport.close();
  }

  private track(send: () => Promise<string[]>): Promise<string[]> {
    if (this.closed) throw new Error('This publisher has been closed.');

    const sending = send().finally(() => this.sending.delete(sending));
    this.sending.add(sending);
    return sending;
  }

  private async sendAll<Body>(
    type: string,
    bodies: Iterable<Body> | AsyncIterable<Body>,
    options: PublishOptions<Body>,
  ) {
    const { name = type, contentType } = options;
    const headers = options.headers && Object.fromEntries(Object.entries(options.headers).map(withDateAsText));
    const ownQueue = this.config && typeNamed(this.config, type).queue;
    const destination = { queue: options.queue ?? ownQueue ?? type };
    const confirmed: string[] = [];
    let batch: OutgoingMessage[] = [];
    let bytes = 0;

    const flush = async () => {
      await this.send(batch, ownQueue, confirmed.length);
      for (const { id } of batch) confirmed.push(id);
      batch = [];
      bytes = 0;
    };

    try {
      for await (const body of bodies) {
        const message = { destination, id: idOf(body, options), name, headers, ...encodeBody(body, contentType) };
        bytes += message.body.length;
        if (batch.push(message) >= BATCH_MESSAGES || bytes >= BATCH_BYTES) await flush();
      }
    } catch (cause) {
      if (cause instanceof PublishError || confirmed.length === 0) throw cause;
      throw new PublishError(errorText(cause), confirmed.length, [], { cause });
    }

    if (batch.length > 0) await flush();
    return confirmed;
  }

  /** What is sent twice has the same id twice, and so is applied once. */
  private async send(
    batch: readonly OutgoingMessage[],
    ownQueue: string | undefined,
    confirmed: number,
  ): Promise<void> {
    const deadline = performance.now() + this.retryForMs;

    const isWorthRetrying = (error: unknown) => error instanceof BrokerError && performance.now() < deadline;

    try {
      await retrying(RETRY, isWorthRetrying, () => this.sendOnce(batch, ownQueue));
    } catch (error) {
      const ids = batch.map(({ id }) => id);
      throw error instanceof BrokerError ? new PublishError(error.message, confirmed, ids) : error;
    }
  }

  private async sendOnce(batch: readonly OutgoingMessage[], ownQueue: string | undefined): Promise<void> {
    if (this.config && ownQueue !== undefined && !this.declared.has(ownQueue)) {
      await this.transport.declare(queueNamed(this.config, ownQueue));
      this.declared.add(ownQueue);
    }
    await this.transport.publish(batch).catch((error: unknown) => {
      // The queue may have been deleted.
      this.declared.clear();
      throw error;
    });
  }
}

function idOf<Body>(body: Body, { id = newMessageId() }: PublishOptions<Body>): string {
  const chosen: unknown = typeof id === 'function' ? id(body) : id;
  if (typeof chosen === 'string' && chosen !== '' && Buffer.byteLength(chosen) <= MAX_ID_BYTES) return chosen;
  throw new TypeError(`The id of a message must be a text of 1 to ${MAX_ID_BYTES} bytes.`);
}

/**
 * Makes a publisher for either broker. Keep one for the life of the process.
 *
 * ```ts
 * const publisher = await createPublisher<Messages>({ brokerUrl: 'amqp://localhost' });
 * await publisher.publish('order.placed', order, { id: order.orderNo });
 * ```
 *
 * @typeParam Messages the body of each type, as `rowgate types` writes it
 */
export async function createPublisher<Messages = Record<string, unknown>>(
  options: PublisherOptions,
): Promise<Publisher<Messages>> {
  const { brokerUrl, config: dir, retryForMs = 10_000, log = pino({ level: 'silent' }) } = options;
  const config = dir === undefined ? dir : await (await import('../definition/load.js')).loadConfig(dir, process.env);

  return new Publisher(await openTransport(brokerUrl, { log }), config && withWorkflowTypes(config), retryForMs);
}

/** AMQP's own timestamps have no milliseconds. */
function withDateAsText([name, value]: [string, unknown]): [string, unknown] {
  return [name, value instanceof Date ? value.toISOString() : value];
}

/** A call stopped part of the way. Unconfirmed messages may have arrived, so send them again with the same ids. */
export class PublishError extends Error {
  override readonly name: string = 'PublishError';

  constructor(
    message: string,
    /** How many of the call's messages, from its first, the broker did confirm. */
    readonly confirmed: number,
    /** The ids of those after them that were sent. Any others were not sent. */
    readonly unconfirmedIds: readonly string[],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
