import { type ParsedElementInfo, Tokenizer, TokenParser, TokenType } from '@streamparser/json';
import type { SourceDefinition } from '../../definition/source-definition.js';
import { parseJson } from '../../values/json/json.js';
import { findJsonFault } from '../../values/json/json-fault.js';
import type { Value } from '../../values/value.js';
import { normalPath, rowsPathOf, topPathsOf } from '../paths.js';
import type { EmitRow, Findings, RowReader } from '../row-reader.js';
import { rowsInElement, selectRows } from '../select-rows.js';
import { checkDepthLimit } from '../source-row.js';
import { unreadableJson } from './read-json.js';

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

/** Streams the elements of the first list on the way to the rows, and keeps only what surrounds that list. */
export class JsonReader implements RowReader {
  needsFindings = false;

  private readonly tokenizer = new ExactTokenizer();
  private readonly parser = new TokenParser();
  private readonly rowsPath: readonly string[];

  private line = 1;
  /** Where the latest token starts, in bytes. */
  private offset = 0;
  /** Where each open list or object starts, and then where the latest value does. */
  private readonly startLines: number[] = [];
  private depth = 0;
  private rowList: unknown;
  /** How many parts of the rows' path lead to that list. */
  private listDepth = 0;
  private keepsRows = false;
  /** All the text so far, while that is one piece. */
  private wholeText: string | undefined;
  private hasBegun = false;
  private document: Value | undefined;

  constructor(
    private readonly source: SourceDefinition,
    private readonly emit: EmitRow,
  ) {
    this.rowsPath = rowsPathOf(source).map(normalPath);
    this.parser.onValue = (element) => this.takeValue(element);
    this.tokenizer.onToken = (token) => {
      this.offset = token.offset;
      this.follow(token.token);
      this.parser.write(token);
    };
  }

  /** Line by line, because the tokenizer does not count lines. */
  write(text: string): void {
    const bytes = Buffer.from(text);
    this.wholeText = this.hasBegun ? undefined : text;
    this.hasBegun = true;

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
      if (this.document === undefined) throw new SyntaxError();
      return this.document;
    });

    if (this.rowList === undefined) {
      for (const data of selectRows(this.source, top)) this.emit(data, this.startLines[0]);
    }
    return { top, ancestors: [Array.from({ length: this.listDepth }, (_, depth) => (depth === 0 ? top : undefined))] };
  }

  private follow(token: TokenType): void {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) {
      this.depth--;
      return;
    }

    this.startLines[this.depth] = this.line;
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) {
      checkDepthLimit(this.source.limits, ++this.depth);
    }
  }

  private takeValue({ value, parent, stack }: ParsedElementInfo): void {
    const data = value as Value;
    if (stack.length === 0) this.document = data;
    if (!Array.isArray(parent)) return;

    if (this.rowList === undefined) this.takeIfOnPath(parent, stack);
    if (parent !== this.rowList) return;

    if (!this.keepsRows) parent.pop();
    for (const row of rowsInElement(this.source, data, this.listDepth)) this.emit(row, this.startLines[this.depth]);
  }

  private takeIfOnPath(list: unknown, stack: ParsedElementInfo['stack']): void {
    const keys = stack.slice(1).map((level) => level.key);
    if (!keys.every((key) => typeof key === 'string')) return;

    const parts = keys.flatMap((key) => key.split('.'));
    if (!parts.every((part, index) => normalPath(part) === this.rowsPath[index])) return;

    this.rowList = list;
    this.listDepth = parts.length;

    const outerPaths = topPathsOf(this.source).filter(({ depth }) => depth < parts.length);
    this.needsFindings = outerPaths.length > 0;
    this.keepsRows = outerPaths.some(({ namesAllRows }) => namesAllRows);
  }

  private reportingLine<T>(parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      throw unreadableJson(error, () => this.describeFault());
    }
  }

  private describeFault(): string {
    const fault = this.wholeText === undefined ? undefined : findJsonFault(this.wholeText);
    if (fault) return `Line ${fault.line}, column ${fault.column} is not valid JSON: ${fault.cause}`;

    const hint = this.document === undefined ? '' : '. For a value on each line, set source.format: jsonl';
    return `Line ${this.line} is not valid JSON, at or after byte ${this.offset} of the file's text${hint}`;
  }
}
