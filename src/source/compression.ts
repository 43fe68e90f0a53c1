import { pipeline, Readable } from 'node:stream';
import { brotliDecompressSync, createGunzip, gunzipSync, inflateSync } from 'node:zlib';
import type { Limits } from '../definition/source-definition.js';
import { PIECE_LENGTH } from './row-reader.js';
import { checkBytes, UnreadableSource } from './source-row.js';

const DECOMPRESSORS = { gzip: gunzipSync, deflate: inflateSync, br: brotliDecompressSync };

/** Clients also put a charset in AMQP's content encoding, alone or as in Spring's `gzip:UTF-8`. */
const COMPRESSION = /\b(?:gzip|deflate|br)\b/;

type Compression = keyof typeof DECOMPRESSORS;

/** No text starts with these two bytes, so gzip needs no label. */
function isGzip(bytes: Buffer): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** A body as it was before compression. Throws `UnreadableSource`, and stops unpacking at the limit. */
export function unpackBody(limits: Limits, body: Buffer, contentEncoding: string | undefined): Buffer {
  const named = contentEncoding?.toLowerCase().match(COMPRESSION)?.[0] as Compression | undefined;
  const compression = isGzip(body) ? 'gzip' : named;
  if (compression === undefined || body.length === 0) return body;

  try {
    return DECOMPRESSORS[compression](body, { maxOutputLength: limits.bodyBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') {
      checkBytes(limits, Number.POSITIVE_INFINITY, 'The unpacked body');
    }
    throw new UnreadableSource(`The body cannot be unpacked: it is cut short, damaged or not in ${compression} format`);
  }
}

/** As `unpackBody`, but a body that cannot be unpacked is given as it came. */
export function unpackIfPossible(limits: Limits, body: Buffer, contentEncoding: string | undefined): Buffer {
  try {
    return unpackBody(limits, body, contentEncoding);
  } catch {
    return body;
  }
}

/** The bytes of a file, unpacked if they are gzip. Throws `UnreadableSource`. */
export async function* unpackFile(file: Readable): AsyncIterable<Buffer> {
  const pieces: AsyncIterableIterator<Buffer> = file[Symbol.asyncIterator]();

  try {
    const first = await pieces.next();
    if (first.done) return;

    const all = startingWith(first.value, pieces);
    // An error of the pipeline also ends its last stream, and is thrown from there.
    yield* isGzip(first.value)
      ? pipeline(Readable.from(all), createGunzip({ chunkSize: PIECE_LENGTH }), () => {})
      : all;
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    throw new UnreadableSource('The file cannot be unpacked: its gzip data is cut short or damaged');
  } finally {
    file.destroy();
  }
}

async function* startingWith(first: Buffer, rest: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  yield first;
  yield* rest;
}
