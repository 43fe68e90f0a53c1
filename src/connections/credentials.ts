import type { HttpConnection } from '../definition/connection-definition.js';

/** A part of a path that is this long may be a key, as in a chat's webhook URL. */
const KEY_LENGTH = 16;

/** Whatever a service could quote of a connection that may be a credential. */
export function credentialsOf({ url, headers, secret = '' }: HttpConnection): string[] {
  const { username, password, pathname, searchParams } = new URL(url);
  const basic = password && Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');

  return [
    // Without a scheme, such as Bearer.
    ...Object.values(headers).map((value) => value.replace(/^\w+ /, '')),
    ...pathname.split('/').filter((part) => part.length >= KEY_LENGTH),
    ...searchParams.values(),
    decodeURIComponent(password),
    basic,
    secret,
  ].filter(Boolean);
}
