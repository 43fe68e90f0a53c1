import { asUtf8 } from '../source/formats.js';
import { stringifyJson } from '../values/json/json.js';
import { fromNative } from '../values/json/native.js';

/** Text and bytes are sent as they are. Anything else becomes JSON in which every number keeps its digits. */
export function encodeBody(body: unknown, contentType?: string): { body: Buffer; contentType: string | undefined } {
  // An XML declaration in a string may name an encoding that the string no longer has.
  if (typeof body === 'string' && body.startsWith('<?xml'))
    return { body: Buffer.from(body), contentType: asUtf8(contentType) };
  if (typeof body === 'string' || body instanceof Uint8Array) return { body: Buffer.from(body), contentType };
  if (body === undefined) throw new TypeError('A message needs a body.');

  return { body: Buffer.from(stringifyJson(fromNative(body))), contentType: contentType ?? 'application/json' };
}
