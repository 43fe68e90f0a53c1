import { parse } from 'lossless-json';
import { countLineBreaks } from '../line-breaks.js';

export interface JsonFault {
  /** From 1. */
  readonly line: number;
  readonly column: number;
  /** It quotes nothing of the text, which may be sensitive. */
  readonly cause: string;
}

const CONTEXT_LENGTH = 20;

/** By what stands before the fault, and from the fault on. The first that fits is given. */
const CAUSES: readonly (readonly [before: RegExp, after: RegExp, cause: string])[] = [
  [/^/, /^$/, 'it ends too early'],
  [/^/, /^\0/, 'it holds a NUL character. If it was saved as UTF-16, set source.encoding'],
  [/^/, /^[^ -\uffff]/, 'a text is not closed, or holds a line break or another control character that is not escaped'],
  [/^/, /^\\/, 'a backslash starts no escape that JSON has. Write it twice'],
  [/,\s*$/, /^[\]}]/, 'a comma stands before a closing bracket'],
  [/^/, /^['‘’“”]/, 'texts and names take straight double quotes'],
  [/^/, /^(?:\/[/*]|#)/, 'JSON has no comments'],
  [/^/, /^(?:NaN|Infinity|undefined|None|True|False)\b/, 'the only words that JSON has are true, false and null'],
  [/(?:^|[{[,:])\s*$/, /^[\p{L}_]/u, 'a text or a name has no double quotes'],
  [/(?<!\d)0$/, /^\d/, 'a number starts with a zero. Put it in double quotes'],
  [/[\]}]\s*$/, /^[[{]/, 'a second value follows with no comma. For a value on each line, set source.format: jsonl'],
  [/(?:["\]}]|\w\s)\s*$/, /^["\w[{]/, 'a comma or a colon is missing, or a quote within a text is not escaped'],
];

/** Where and why a text stops being JSON. `JSON.parse` gives a place for only some of its errors, and quotes the text. */
export function findJsonFault(text: string): JsonFault | undefined {
  // A text that ends too early is at fault on its last line that is not blank.
  const trimmed = text.trimEnd();
  const position = faultPosition(trimmed);
  if (position === undefined) return undefined;

  const before = trimmed.slice(Math.max(position - CONTEXT_LENGTH, 0), position);
  const after = trimmed.slice(position, position + CONTEXT_LENGTH);
  const known = CAUSES.find(([precedes, follows]) => precedes.test(before) && follows.test(after));

  const read = trimmed.slice(0, position);
  return {
    line: 1 + countLineBreaks(read),
    column: read.length - read.lastIndexOf('\n'),
    cause: known?.[2] ?? 'this character cannot stand here',
  };
}

/** `Not valid JSON on line 2, column 7: …` */
export function describeJsonFault(text: string): string {
  const fault = findJsonFault(text);
  if (fault === undefined) return 'Not valid JSON';

  const line = text.trimEnd().includes('\n') ? `on line ${fault.line},` : 'at';
  return `Not valid JSON ${line} column ${fault.column}: ${fault.cause}`;
}

function faultPosition(text: string): number | undefined {
  try {
    parse(text, null, { parseNumber: () => 0, onDuplicateKey: () => undefined });
    return undefined;
  } catch (error) {
    const position = /at position (\d+)$/.exec((error as Error).message)?.[1];
    return position === undefined ? undefined : Number(position);
  }
}
