import { TextDecoder } from 'node:util';
import { cleanText } from '../values/clean-text.js';
import { UnreadableSource } from './source-row.js';

export function openDecoder(encoding = 'utf-8'): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new UnreadableSource(`The encoding "${cleanText(encoding, 40)}" is not known`);
  }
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

export function countLineBreaks(text: string, lineBreak = '\n'): number {
  let count = 0;
  for (let at = text.indexOf(lineBreak); at !== -1; at = text.indexOf(lineBreak, at + 1)) count++;
  return count;
}
