import { createHmac } from 'node:crypto';
import type { HttpConnection } from '../definition/connection-definition.js';
import { type HttpReply, sendRequest } from './send-request.js';

export interface JsonPost {
  /** The same in every try, so that the receiver can drop a repeat. */
  readonly id: string;
  readonly json: string | Buffer;
  readonly path?: string | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
}

/** Enough of a reply to say why it was a refusal. */
const REPLY_BYTES = 64 * 1024;

/** POSTs once, signed as Standard Webhooks if the connection has a secret. Gives any status, and throws `NoReply`. */
export function postJson(connection: HttpConnection, post: JsonPost): Promise<HttpReply> {
  const { json: body, path = '' } = post;
  const id = post.id.replace(/[^\x21-\x7e]+/g, encodeURIComponent);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers: Record<string, string> = {
    'idempotency-key': id,
    ...post.headers,
    'webhook-id': id,
    'webhook-timestamp': timestamp,
  };

  if (connection.secret !== undefined) {
    const hmac = createHmac('sha256', signingKey(connection.secret)).update(`${id}.${timestamp}.`).update(body);
    headers['webhook-signature'] = `v1,${hmac.digest('base64')}`;
  }
  return sendRequest(connection, { method: 'POST', path, headers, body }, REPLY_BYTES);
}

/** Standard Webhooks writes a key as `whsec_` and its bytes in base64. Any other secret is the key as it stands. */
export function signingKey(secret: string): Buffer {
  return secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : Buffer.from(secret);
}
