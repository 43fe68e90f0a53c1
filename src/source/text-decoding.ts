import { TextDecoder } from 'node:util';
import { getEncoding } from 'encoding-sniffer/sniffer';
import type { SourceFormat } from '../definition/source-definition.js';
import { cleanText } from '../values/clean-text.js';
import { countLineBreaks } from '../values/line-breaks.js';
import { UnreadableSource } from './source-row.js';

const BYTE_ORDER_MARK_LENGTH = 3;

/** It keeps no state between bodies, which are decoded whole. */
const UTF8 = new TextDecoder('utf-8', { fatal: true });

/** What a byte order mark says, else the given label, else an XML declaration, else UTF-8. */
export function encodingOf(start: Buffer, format: SourceFormat, label: string | undefined): string {
  // The sniffer is made for HTML: further on, it would obey a <meta charset> that is only part of a value.
  const maxBytes = Math.max(format === 'xml' ? start.indexOf('>') + 1 : 0, BYTE_ORDER_MARK_LENGTH);
  // It passes over a label that it does not know, which must be an error.
  const userEncoding = label === undefined ? '' : openDecoder(label).encoding;
  return getEncoding(start, { maxBytes, userEncoding, defaultEncoding: 'utf-8' });
}

export function openDecoder(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new UnreadableSource(`The encoding "${cleanText(encoding, 40)}" is not known`);
  }
}

export function decodeWhole(bytes: Buffer, format: SourceFormat, label: string | undefined): string {
  const encoding = encodingOf(bytes, format, label);
  return decodeText(encoding === 'UTF-8' ? UTF8 : openDecoder(encoding), bytes, 1, false);
}

/** Decodes the next bytes, which start on `line`. `stream` says that more may follow. */
export function decodeText(decoder: TextDecoder, bytes: Uint8Array | undefined, line: number, stream: boolean): string {
  try {
    if (stream || decoder.encoding === 'utf-8') return decoder.decode(bytes, { stream });
    // Unless it streams, Node 20 reads windows-1252 as Latin-1, and € as a control character.
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    const lenient = new TextDecoder(decoder.encoding).decode(bytes);
    const badLine = line + countLineBreaks(/^\uFFFD*[^\uFFFD]*(?=\uFFFD)/.exec(lenient)?.[0] ?? '');
    throw new UnreadableSource(
      `Line ${badLine} is not valid ${decoder.encoding.toUpperCase()}. ` +
        'Set source.encoding to the encoding that it was saved in, such as windows-1252 or utf-16le',
    );
  }
}
