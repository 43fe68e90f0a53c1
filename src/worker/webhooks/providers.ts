import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { signingKey } from '../../connections/post-json.js';
import type { Webhook } from '../../definition/schema/webhook-schema.js';
import { newMessageId } from '../../values/message-id.js';

export interface WebhookRequest {
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

export interface Provider {
  /** The header that holds the signature or the token. */
  readonly proofHeader: string;
  /** Any one of the proofs in that header must equal the expected one. */
  proofs(header: string): string[];
  expected(secret: string, request: WebhookRequest, timestamp: string): string;
  /** When it was signed, in seconds since 1970, if the signature covers that. */
  timestamp?(headers: IncomingHttpHeaders): string;
  /** Called only for a request that has been verified. */
  deliveryId(request: WebhookRequest): unknown;
  /** Where the id is, for an error. */
  readonly idPlace: string;
  /** The headers that the message keeps. None of them is a credential. */
  readonly keptHeaders: readonly string[];
}

/** Five minutes, as in the libraries of Stripe and Standard Webhooks. */
const TOLERANCE_SECONDS = 300;

export const PROVIDERS: Readonly<Record<Webhook['verify'], Provider>> = {
  standard: {
    proofHeader: 'webhook-signature',
    proofs: (header) => valuesAfter('v1,', header.split(' ')),
    expected: (secret, { headers, body }, timestamp) =>
      sign(signingKey(secret), `${headers['webhook-id']}.${timestamp}.`, body, 'base64'),
    timestamp: (headers) => String(headers['webhook-timestamp']),
    ...idInHeader('webhook-id'),
    keptHeaders: ['webhook-id', 'webhook-timestamp'],
  },
  stripe: {
    proofHeader: 'stripe-signature',
    proofs: (header) => valuesAfter('v1=', header.split(',')),
    // Stripe's secrets begin with whsec_ too, but the whole text is the key.
    expected: (secret, { body }, timestamp) => sign(secret, `${timestamp}.`, body, 'hex'),
    timestamp: (headers) => valuesAfter('t=', String(headers['stripe-signature']).split(','))[0] ?? '',
    deliveryId: ({ body }) => eventIdOf(body),
    idPlace: 'The "id" of the JSON body',
    keptHeaders: [],
  },
  github: {
    proofHeader: 'x-hub-signature-256',
    proofs: (header) => valuesAfter('sha256=', [header]),
    expected: (secret, { body }) => sign(secret, '', body, 'hex'),
    ...idInHeader('x-github-delivery'),
    keptHeaders: ['event', 'delivery', 'hook-id', 'hook-installation-target-id', 'hook-installation-target-type'].map(
      (name) => `x-github-${name}`,
    ),
  },
  shopify: {
    proofHeader: 'x-shopify-hmac-sha256',
    proofs: (header) => [header],
    expected: (secret, { body }) => sign(secret, '', body, 'base64'),
    ...idInHeader('x-shopify-webhook-id'),
    keptHeaders: ['topic', 'shop-domain', 'api-version', 'webhook-id', 'event-id', 'triggered-at'].map(
      (name) => `x-shopify-${name}`,
    ),
  },
  token: {
    proofHeader: 'authorization',
    proofs: (header) => /^Bearer +(.+)$/i.exec(header)?.slice(1).map(digestOf) ?? [],
    expected: digestOf,
    deliveryId: ({ headers }) => headers['idempotency-key'] ?? newMessageId(),
    idPlace: 'The header idempotency-key',
    keptHeaders: [],
  },
};

/** Why a request is not from the holder of the secret, or is stale. Undefined if it is good. */
export function verificationFailure(
  { verify, secret }: Webhook,
  request: WebhookRequest,
  nowMs: number,
): string | undefined {
  const provider = PROVIDERS[verify];
  const timestamp = provider.timestamp?.(request.headers);
  const expected = Buffer.from(provider.expected(secret, request, timestamp ?? ''));

  const isProved = provider.proofs(String(request.headers[provider.proofHeader])).some((proof) => {
    const given = Buffer.from(proof);
    return given.length === expected.length && timingSafeEqual(given, expected);
  });
  if (!isProved) return `The header ${provider.proofHeader} does not match.`;

  const isFresh = timestamp === undefined || Math.abs(nowMs / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS;
  return isFresh ? undefined : `The signature's time is more than ${TOLERANCE_SECONDS} s from this server's.`;
}

function sign(key: string | Buffer, prefix: string, body: Buffer, encoding: 'hex' | 'base64'): string {
  return createHmac('sha256', key).update(prefix).update(body).digest(encoding);
}

/** Digests have one length, so the time that a comparison takes does not tell the token's. */
function digestOf(token: string): string {
  return hash('sha256', token);
}

function valuesAfter(prefix: string, items: readonly string[]): string[] {
  return items.filter((item) => item.startsWith(prefix)).map((item) => item.slice(prefix.length));
}

function idInHeader(name: string): Pick<Provider, 'deliveryId' | 'idPlace'> {
  return { deliveryId: ({ headers }) => headers[name], idPlace: `The header ${name}` };
}

function eventIdOf(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString()).id;
  } catch {
    return undefined;
  }
}
