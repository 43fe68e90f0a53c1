import { constants } from 'node:buffer';
import { UsageError } from '../errors/usage-error.js';
import { describeBinary } from '../source/binary-input.js';
import { findJsonFault } from '../values/json/json-fault.js';
import { countLineBreaks } from '../values/line-breaks.js';

const WHITE_SPACE = ' \t\r\n';
const BEFORE_NESTED_VALUE = '[,:';

/** The text of each top-level JSON value, as it was written, so that no number loses a digit. It holds one at a time. */
export async function* splitJson(chunks: AsyncIterable<Uint8Array>, origin: string): AsyncIterable<string[]> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const splitter = new Splitter(origin);
  let isFirst = true;

  function decode(bytes?: Uint8Array): string {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      const binary = isFirst && bytes && describeBinary(Buffer.from(bytes), 'json');
      throw new UsageError(`${origin} is ${binary || 'not UTF-8 text. Save it as UTF-8'}.`);
    }
  }

  for await (const bytes of chunks) {
    yield splitter.write(decode(bytes));
    isFirst = false;
  }
  yield splitter.write(decode()).concat(splitter.end());
}

class Splitter {
  /** What has been read of the value at hand, which starts on `line`. */
  private value = '';
  private line = 1;
  private depth = 0;
  private isInString = false;
  private isEscaped = false;
  /** The last character outside a string that is no white space. */
  private previous = '';

  constructor(private readonly origin: string) {}

  /** Gives the values that this text completes. */
  write(text: string): string[] {
    const values: string[] = [];

    for (let at = 0; at < text.length; ) {
      if (this.value === '' && WHITE_SPACE.includes(text.charAt(at))) {
        if (text.charAt(at++) === '\n') this.line += 1;
        continue;
      }

      const end = this.endOfValue(text, at);
      this.append(text.slice(at, end));
      if (end === undefined) break;

      values.push(this.take());
      at = end;
    }
    return values;
  }

  end(): string[] {
    return this.value === '' ? [] : [this.take()];
  }

  /** A value that is left open ends where it can no longer be JSON, or it would draw all that follows into memory. */
  private endOfValue(text: string, start: number): number | undefined {
    for (let at = start; at < text.length; at += 1) {
      const char = text.charAt(at);

      if (this.isInString) {
        if (char === '\n') return at + 1;
        this.isInString = this.isEscaped || char !== '"';
        this.isEscaped = !this.isEscaped && char === '\\';
        continue;
      }
      if (WHITE_SPACE.includes(char)) {
        if (this.depth === 0) return at;
        continue;
      }

      if (char === '"') {
        this.isInString = true;
      } else if (char === '{' || char === '[') {
        if (this.depth > 0 && !BEFORE_NESTED_VALUE.includes(this.previous)) return at + 1;
        this.depth += 1;
      } else if (char === '}' || char === ']') {
        this.depth -= 1;
        if (this.depth <= 0) return at + 1;
      }
      this.previous = char;
    }
    return undefined;
  }

  private append(text: string): void {
    if (this.value.length + text.length > constants.MAX_STRING_LENGTH) {
      throw this.refusal('is too large for one message. `rowgate run` loads a file of any size.');
    }
    this.value += text;
  }

  private take(): string {
    const { value } = this;
    try {
      JSON.parse(value);
    } catch {
      const fault = findJsonFault(value);
      const place = fault && fault.line > 1 ? ` on line ${this.line + fault.line - 1}` : '';
      throw this.refusal(`is not JSON${place}${fault ? `: ${fault.cause}` : ''}`);
    }

    this.line += countLineBreaks(value);
    this.value = '';
    return value;
  }

  private refusal(cause: string): UsageError {
    return new UsageError(`${this.origin}:${this.line}  The value that starts here ${cause}`);
  }
}
