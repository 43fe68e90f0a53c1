import { type ParsedElementInfo, Tokenizer, TokenParser, TokenType } from '@streamparser/json';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { parseJson } from '../../values/json.js';
import type { Value } from '../../values/value.js';
import { checkDepth } from '../limits.js';
import { normalPath } from '../paths.js';
import type { EmitRow, Findings, RowReader } from '../row-reader.js';
import { nestedRows, rowsPathOf, selectRows } from '../select-rows.js';
import { topPathsOf } from '../top-fields.js';
import { malformed } from './read-json.js';

const LINE_FEED = 0x0a;

class ExactTokenizer extends Tokenizer {
  constructor() {
    super();
    // Its own decoder drops a U+FEFF inside a string, and no option replaces it.
    Reflect.get(this, 'bufferedString').decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  }

  // The library passes on whatever this returns.
  protected override parseNumber(text: string): number {
    return parseJson(text) as number;
  }
}

/** Streams the elements of a document's list of rows, and keeps only what surrounds them. */
export class JsonReader implements RowReader {
  needsFindings = false;

  private readonly tokenizer = new ExactTokenizer();
  private readonly parser = new TokenParser();
  private readonly rowsPath: string;

  private line = 1;
  /** Where each open list or object starts, and then where the latest value does. */
  private readonly startLines: number[] = [];
  private depth = 0;
  private rowList: unknown;
  private document: Value | undefined;

  constructor(
    private readonly source: SourceDefinition,
    private readonly emit: EmitRow,
  ) {
    this.rowsPath = normalPath(rowsPathOf(source));
    this.parser.onValue = (element) => this.takeValue(element);
    this.tokenizer.onToken = (token) => {
      this.follow(token.token);
      this.parser.write(token);
    };
  }

  /** Line by line, because the tokenizer does not count lines. */
  write(text: string): void {
    const bytes = Buffer.from(text);

    this.reportingLine(() => {
      let start = 0;
      for (let end = bytes.indexOf(LINE_FEED); end !== -1; end = bytes.indexOf(LINE_FEED, start)) {
        this.tokenizer.write(bytes.subarray(start, end + 1));
        this.line++;
        start = end + 1;
      }
      this.tokenizer.write(bytes.subarray(start));
    });
  }

  end(): Findings {
    const top = this.reportingLine(() => {
      this.tokenizer.end();
      if (this.document === undefined) throw new Error('it ends before its last bracket');
      return this.document;
    });

    if (this.rowList === undefined) {
      for (const data of selectRows(this.source, top)) this.emit(data, this.startLines[0]);
    }
    return { top };
  }

  private follow(token: TokenType): void {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) {
      this.depth--;
      return;
    }

    this.startLines[this.depth] = this.line;
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) {
      checkDepth(this.source.limits, ++this.depth);
    }
  }

  private takeValue({ value, parent, stack }: ParsedElementInfo): void {
    const data = value as Value;
    if (stack.length === 0) this.document = data;
    if (!Array.isArray(parent)) return;

    if (this.rowList === undefined && this.holdsRows(stack)) this.rowList = parent;
    if (parent !== this.rowList) return;

    parent.pop();
    const isDocument = stack.length === 1;
    this.needsFindings = !isDocument && topPathsOf(this.source).length > 0;

    const rows = isDocument && this.rowsPath !== '' ? nestedRows(this.source, data) : [data];
    for (const row of rows) this.emit(row, this.startLines[this.depth]);
  }

  private holdsRows(stack: ParsedElementInfo['stack']): boolean {
    const keys = stack.slice(1).map((level) => level.key);
    if (keys.length === 0) return true;

    return (
      this.rowsPath !== '' &&
      keys.every((key) => typeof key === 'string') &&
      normalPath(keys.join('.')) === this.rowsPath
    );
  }

  private reportingLine<T>(parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      const hint =
        this.document === undefined
          ? ''
          : ' (for a value on each line, name the file .jsonl or set source.format: jsonl)';
      throw malformed(this.source, `Line ${this.line} is not valid JSON${hint}`, error);
    }
  }
}
