import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { SourceDefinition } from '../definition/source-definition.js';
import { errorText } from '../errors/error-text.js';
import { fromNative } from '../values/json/native.js';
import { isList, isObject, type Value } from '../values/value.js';
import { unpackBody, unpackIfPossible } from './compression.js';
import { hasSensitiveFields } from './mask.js';
import { selectRows } from './select-rows.js';
import { checkBytes, checkDepthLimit, type SourceRow, UnreadableSource } from './source-row.js';
import { typeRow } from './type-row.js';

type NamedDecoder = NonNullable<SourceDefinition['decoder']>;

/** The content type of JSON that stands for a decoder's result, as an edited dead letter does. */
export const DECODED = 'application/vnd.rowgate.decoded+json';

const ROWS_AT_ONCE = 1000;

/** What the user's decoder makes of a body. Throws `UnreadableSource`. */
export function decodeWith(
  source: SourceDefinition,
  { name, decode }: NamedDecoder,
  body: Buffer,
  contentType?: string,
  contentEncoding?: string,
): Value {
  // Binary data may begin as gzip does.
  const bytes = (contentEncoding ? unpackBody : unpackIfPossible)(source.limits, body, contentEncoding);
  if (bytes.length === 0 && source.empty === 'ignore') return null;
  let value: Value;

  try {
    // A copy, because the body is hashed and stored afterwards, and a decoder may work in place.
    value = fromNative(decode(Buffer.from(bytes), { contentType }));
  } catch (error) {
    const cause = hasSensitiveFields(source) ? 'its error may quote a sensitive field' : errorText(error);
    throw new UnreadableSource(`The decoder ${name} failed: ${cause}`);
  }
  checkDepthLimit(source.limits, depthOf(value));
  return value;
}

/** A decoder takes its input whole, so the file has the size limit of a body. */
export async function* decodeFile(
  source: SourceDefinition,
  decoder: NamedDecoder,
  path: string,
): AsyncIterable<SourceRow[]> {
  const bytes = await buffer(createReadStream(path, { end: source.limits.bodyBytes }));
  checkBytes(source.limits, bytes.length, 'The file, which a decoder reads whole,');
  const rows = selectRows(source, decodeWith(source, decoder, bytes));

  for (let start = 0; start < rows.length; start += ROWS_AT_ONCE) {
    yield rows.slice(start, start + ROWS_AT_ONCE).map((data, index) => typeRow(source, data, start + index + 1));
  }
}

function depthOf(value: Value): number {
  if (!isList(value) && !isObject(value)) return 0;
  return 1 + Object.values(value).reduce<number>((most, part) => Math.max(most, depthOf(part)), 0);
}
