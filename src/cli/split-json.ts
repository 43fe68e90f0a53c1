import { isUtf8 } from 'node:buffer';
import { errorText } from '../errors/error-text.js';
import { UsageError } from '../errors/usage-error.js';

const WHITE_SPACE = ' \t\r\n';

/** The text of each top-level JSON value, as it was written, so that no number loses a digit. */
export function splitJson(bytes: Buffer, origin: string): string[] {
  if (!isUtf8(bytes)) throw new UsageError(`${origin} is not UTF-8 text. Save it as UTF-8.`);

  const text = new TextDecoder().decode(bytes);
  const values: string[] = [];

  for (let start = 0; start < text.length; start += 1) {
    if (WHITE_SPACE.includes(text.charAt(start))) continue;

    const value = text.slice(start, endOfValue(text, start));
    try {
      JSON.parse(value);
    } catch (error) {
      const line = text.slice(0, start).split('\n').length;
      throw new UsageError(`${origin}:${line}  The value that starts here is not JSON: ${errorText(error)}`);
    }
    values.push(value);
    start += value.length - 1;
  }
  return values;
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  let isInString = false;

  for (let at = start; at < text.length; at += 1) {
    const char = text.charAt(at);

    if (isInString) {
      if (char === '\\') at += 1;
      else if (char === '"') isInString = false;
    } else if (char === '"') {
      isInString = true;
    } else if (char === '{' || char === '[') {
      depth += 1;
    } else if (char === '}' || char === ']') {
      depth -= 1;
      if (depth <= 0) return at + 1;
    } else if (depth === 0 && WHITE_SPACE.includes(char)) {
      return at;
    }
  }
  return text.length;
}
