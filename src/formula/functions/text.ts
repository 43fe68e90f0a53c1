import { createHash, randomUUID } from 'node:crypto';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import { toText } from '../../values/text.js';
import { type Value, ValueError } from '../../values/value.js';
import { checkLength, flatten, joinTexts } from '../operators.js';
import { ANY, type BuiltIn, COUNT, define, NUMBER, ofValues, optional, POSITION, strict, TEXT } from './definition.js';

const LONGEST_PADDING = 100_000;
const MOST_PARTS = 1_000_000;

export const TEXT_FUNCTIONS: readonly BuiltIn[] = [
  strict('LEFT(text, count?)', [TEXT, optional(COUNT)], (text, count = 1) => text.slice(0, skip(text, count))),
  strict('RIGHT(text, count?)', [TEXT, optional(COUNT)], (text, count = 1) =>
    text.slice(skip(text, lengthOf(text) - count)),
  ),
  strict('MID(text, start, count?)', [TEXT, POSITION, optional(COUNT)], (text, start, count = text.length) => {
    const from = skip(text, start - 1);
    return text.slice(from, skip(text, count, from));
  }),
  strict('LEN(text)', [TEXT], lengthOf),
  strict('TRIM(text)', [TEXT], (text) => text.trim()),
  strict('UPPER(text)', [TEXT], (text) => text.toUpperCase()),
  strict('LOWER(text)', [TEXT], (text) => text.toLowerCase()),
  strict('PROPER(text)', [TEXT], (text) =>
    text.toLowerCase().replace(/(?<![\p{L}\p{M}])\p{L}/gu, (initial) => initial.toUpperCase()),
  ),
  strict('FIND(part, text, start?)', [TEXT, TEXT, optional(POSITION)], (part, text, start = 1) => {
    const index = text.indexOf(part, skip(text, start - 1));
    return index < 0 ? 0 : lengthOf(text.slice(0, index)) + 1;
  }),
  strict('SUBSTITUTE(text, old, new, occurrence?)', [TEXT, TEXT, TEXT, optional(POSITION)], substitute),
  ofValues('CONCAT(value, …)', (values, timezone) => joinTexts(values.map((value) => toText(value, timezone)))),
  strict('SPLIT(text, separator)', [TEXT, TEXT], (text, separator) => (text === '' ? [] : split(text, separator))),
  strict('JOIN(list, separator)', [ANY, TEXT], (list, separator, timezone) => {
    const texts = flatten([list]).flatMap((value) => (value === null ? [] : toText(value, timezone)));
    return joinTexts(texts, separator);
  }),
  strict('LPAD(text, length, fill?)', [TEXT, COUNT, optional(TEXT)], padLeft),
  strict('VALUE(text)', [NUMBER], (number) => number),
  define('UUID()', () => () => randomUUID(), { volatile: true }),
  strict('SHA256(text)', [TEXT], (text) => createHash('sha256').update(text).digest('hex')),
  strict('TO_JSON(value)', [ANY], (value) => stringifyJson(value)),
  strict('FROM_JSON(text)', [TEXT], readJson),
];

function split(text: string, separator: string): string[] {
  if (separator === '') throw new ValueError('The separator of SPLIT is empty.', '22023');

  const parts = text.split(separator, MOST_PARTS + 1);
  if (parts.length <= MOST_PARTS) return parts;
  throw new ValueError(`A text may be split or substituted at fewer than ${MOST_PARTS} places.`, '54000');
}

function substitute(text: string, old: string, replacement: string, occurrence: number | undefined): string {
  if (old === '') return text;

  const parts = split(text, old);
  if (occurrence === undefined) return joinTexts(parts, replacement);
  if (occurrence >= parts.length) return text;

  checkLength(text.length + replacement.length);
  return parts.slice(0, occurrence).join(old) + replacement + parts.slice(occurrence).join(old);
}

function padLeft(text: string, length: number, fill = ' '): string {
  if (length > LONGEST_PADDING) throw new ValueError(`LPAD pads to at most ${LONGEST_PADDING} characters.`, '54000');

  const missing = length - lengthOf(text);
  if (missing <= 0 || fill === '') return text;

  const padding = fill.repeat(Math.ceil(missing / lengthOf(fill)));
  return padding.slice(0, skip(padding, missing)) + text;
}

function readJson(text: string): Value {
  try {
    return parseJson(text);
  } catch (error) {
    // The parser's own words quote a part of the text, which would escape a sensitive field's mask.
    throw error instanceof SyntaxError
      ? new ValueError('FROM_JSON was given a text that is not JSON.', '22P02')
      : error;
  }
}

// Positions count code points. These walk the text, since an array of its characters would take many times its memory.

const SURROGATE = /[\ud800-\udfff]/;

function lengthOf(text: string): number {
  if (!SURROGATE.test(text)) return text.length;

  let length = 0;
  for (let index = 0; index < text.length; index = nextIndex(text, index)) length++;
  return length;
}

/** The UTF-16 index that lies `count` characters after `from`, or the text's end. */
export function skip(text: string, count: number, from = 0): number {
  let index = from;
  for (let left = count; left > 0 && index < text.length; left--) index = nextIndex(text, index);
  return index;
}

function nextIndex(text: string, index: number): number {
  return index + ((text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1);
}
