import type { IncomingMessage } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import { type Config, withWorkflowTypes } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { Webhook } from '../../definition/schema/webhook-schema.js';
import { errorText } from '../../errors/error-text.js';
import { DECODED } from '../../source/decoder.js';
import { type OutgoingMessage, PROVIDER_HEADER, type Transport } from '../../transports/transport.js';
import { Health } from '../../util/health.js';
import { queueNamed } from '../consuming/queues.js';
import { HookPublisher } from './hook-publisher.js';
import { PROVIDERS, verificationFailure } from './providers.js';

export interface WebhookOptions {
  /** Asked for each request, because `dev` reloads its definitions. */
  config(): Promise<Config>;
  transport(): Promise<Transport>;
}

interface Refusal {
  readonly status: number;
  readonly error: string;
}

/** AMQP holds an id or a content type in 255 bytes. */
const SHORT_TEXT = /^[ -~]{1,255}$/;

/** Adds `POST /hooks/TYPE`. Close the server before the transport, so that the requests under way get their answers. */
export function serveWebhooks(server: FastifyInstance, options: WebhookOptions, log: Logger): void {
  const health = new Health('Taking webhooks', log);
  const publishers = new WeakMap<MessageType, HookPublisher>();
  const publishing = new Set<Promise<void>>();

  function publisherOf(config: Config, type: MessageType): HookPublisher {
    const publisher =
      publishers.get(type) ??
      new HookPublisher(queueNamed(withWorkflowTypes(config), type.queue), options.transport, publishing);
    publishers.set(type, publisher);
    return publisher;
  }

  async function take(name: string, request: IncomingMessage): Promise<Refusal | { id: string }> {
    const config = await options.config();
    const type = config.types.find((each) => each.name === name);
    if (!type?.webhook) return { status: 404, error: 'No type of that name has a webhook.' };

    const message = await messageOf(type, type.webhook, request);
    if ('error' in message) return message;

    try {
      await publisherOf(config, type).publish(message);
      health.clear();
      return { id: message.id };
    } catch (error) {
      health.report(errorText(error));
      return { status: 503, error: 'The broker did not confirm the message. Send it again.' };
    }
  }

  server.addHook('preClose', async () => {
    await Promise.allSettled(publishing);
    await setImmediate();
  });

  server.register(async (hooks) => {
    // The handler reads the body, once it knows the type's limit.
    hooks.removeAllContentTypeParsers();
    hooks.addContentTypeParser('*', (_request, _body, done) => done(null));

    hooks.post<{ Params: { type: string } }>('/hooks/:type', async ({ params, raw }, reply) => {
      const result = await take(params.type, raw);
      if ('id' in result) return reply.code(202).send(result);

      const { status, error } = result;
      if (status !== 404) log.debug({ type: params.type, status, reason: error }, 'Refused a webhook');
      // Node would otherwise read the rest of the body, however long.
      if (!raw.complete) reply.header('connection', 'close');
      return reply.code(status).send({ error });
    });
  });
}

async function messageOf(
  type: MessageType,
  webhook: Webhook,
  request: IncomingMessage,
): Promise<OutgoingMessage | Refusal> {
  const { headers } = request;
  const provider = PROVIDERS[webhook.verify];
  if (!headers[provider.proofHeader]) return { status: 401, error: `The header ${provider.proofHeader} is missing.` };

  const { bodyBytes } = type.source.limits;
  const body = Number(headers['content-length']) > bodyBytes ? undefined : await readUpTo(bodyBytes, request);
  if (!body) return { status: 413, error: `The body is larger than the limit of ${bodyBytes} bytes.` };

  const failure = verificationFailure(webhook, { headers, body }, Date.now());
  if (failure) return { status: 401, error: failure };

  const id = provider.deliveryId({ headers, body });
  if (!isShortText(id))
    return { status: 400, error: `${provider.idPlace} must be 1 to 255 printable ASCII characters.` };

  const kept: Record<string, unknown> = { [PROVIDER_HEADER]: webhook.verify };
  for (const name of [...provider.keptHeaders, 'traceparent']) if (headers[name]) kept[name] = headers[name];

  // No signature covers the content type, so it may not take a body past its decoder.
  const given = headers['content-type'];
  const contentType = isShortText(given) && given !== DECODED ? given : undefined;
  return { destination: { queue: type.queue }, id, name: type.name, body, contentType, headers: kept };
}

function isShortText(value: unknown): value is string {
  return typeof value === 'string' && SHORT_TEXT.test(value);
}

/** Undefined as soon as the body is past the limit. */
function readUpTo(limit: number, request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;

  return new Promise((resolve, reject) => {
    request.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length > limit) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}
