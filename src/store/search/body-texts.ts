import { isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { DEFAULT_SETTINGS } from '../../definition/settings.js';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { unpackIfPossible } from '../../source/compression.js';
import { decodeBody } from '../../source/decode-body.js';
import { charsetOf } from '../../source/formats.js';
import { UnreadableSource } from '../../source/source-row.js';
import { stringifyJson } from '../../values/json/json.js';
import type { StoreAccess } from '../access.js';
import type { Envelope } from '../messages/envelope.js';

/** A producer that names no charset, or the wrong one, has most likely used one of these. */
const LIKELY_CHARSETS = ['utf-8', 'windows-1252', 'utf-16le', 'utf-16be'];

/** How gzip, zlib, ZIP, zstd, bzip2, xz and LZ4 begin. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is matched against bytes
const PACKED = /^(?:\x1f\x8b|x[\x01\x9c\xda]|PK\x03\x04|\(\xb5\/\xfd|BZh|\xfd7zX|\x04"M\x18)/;

/** More than the usual limit, since a letter may be dead for its size. */
const UNPACKED = { ...DEFAULT_SETTINGS.limits, bodyBytes: 4 * DEFAULT_SETTINGS.limits.bodyBytes };

/** Every text that a body may stand for. Undefined if it is compressed, and cannot be unpacked. */
export async function textsOf(
  store: StoreAccess,
  body: Buffer,
  envelope: Envelope | null,
): Promise<string[] | undefined> {
  const isPacked = (bytes: Buffer) => PACKED.test(bytes.toString('latin1', 0, 4));
  const encoding = envelope?.contentEncoding ?? (isPacked(body) ? 'deflate' : undefined);
  const bytes = unpackIfPossible(UNPACKED, body, encoding);
  if (!isUtf8(bytes) && (isPacked(bytes) || (bytes === body && /\b(?:deflate|br)\b/i.test(encoding ?? ''))))
    return undefined;

  const named = [
    charsetOf(envelope?.contentType ?? ''),
    /^<\?xml[^>]*encoding\s*=\s*["']([^"']+)/.exec(bytes.toString('latin1', 0, 200))?.[1],
  ];
  const isPlain = isUtf8(bytes) && !bytes.includes(0);
  const configured = isPlain ? [] : (await store.config()).types.map(({ source }) => source.encoding);

  const charsets = new Set([...named, ...configured, ...(isPlain ? ['utf-8'] : LIKELY_CHARSETS)]);
  return [...charsets].flatMap((charset) => (charset === undefined ? [] : decoded(bytes, charset)));
}

/** What the type's own decoder makes of a body, as JSON. Undefined if it cannot read that one. */
export function decodedText(source: SourceDefinition, body: Buffer, envelope: Envelope | null): string | undefined {
  try {
    const { contentType, contentEncoding } = envelope ?? {};
    return stringifyJson(decodeBody(source, body, contentType ?? undefined, contentEncoding ?? undefined).body);
  } catch (error) {
    if (error instanceof UnreadableSource) return undefined;
    throw error;
  }
}

/** A dead letter may be broken, so a bad byte does not stop this. */
function decoded(bytes: Buffer, charset: string): string[] {
  try {
    // Unless it streams, Node 20 reads windows-1252 as Latin-1.
    return [charset === 'utf-8' ? bytes.toString() : new TextDecoder(charset).decode(bytes, { stream: true })];
  } catch {
    // The charset is not known.
    return [];
  }
}
