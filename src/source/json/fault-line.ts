import { parse } from 'lossless-json';
import { countLineBreaks } from '../text-decoding.js';

/** The line, from 1, at which a text stops being JSON. `JSON.parse` gives a place for only some of its errors. */
export function faultLine(text: string): number | undefined {
  try {
    parse(text, null, { parseNumber: () => 0, onDuplicateKey: () => undefined });
    return undefined;
  } catch (error) {
    const position = /at position (\d+)$/.exec((error as Error).message)?.[1];
    // A text that ends too early is at fault on its last line that is not blank.
    return position === undefined ? undefined : 1 + countLineBreaks(text.trimEnd().slice(0, Number(position)));
  }
}
