import { unescape as percentDecode } from 'node:querystring';
import type { HttpConnection } from '../definition/connection-definition.js';

/** A part of a path that is this long may be a key, as in a chat's webhook URL. */
const KEY_LENGTH = 16;

/** Whatever a service could quote of a connection that may be a credential. */
export function credentialsOf({ url, headers, secret = '' }: HttpConnection): string[] {
  const parts = new URL(url);
  const { password, pathname, searchParams } = parts;

  return [
    // Without a scheme, such as Bearer.
    ...Object.values(headers).map((value) => value.replace(/^\w+ /, '')),
    ...pathname.split('/').filter((part) => part.length >= KEY_LENGTH),
    ...searchParams.values(),
    percentDecode(password),
    password && basicCredentialOf(parts),
    secret,
  ].filter(Boolean);
}

/** A `%` that begins no escape stands for itself. */
export function basicCredentialOf({ username, password }: URL): string {
  return Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64');
}
