import { SaxesParser, type SaxesTagPlain } from 'saxes';
import type { SourceDefinition } from '../../definition/source-definition.js';
import type { Value } from '../../values/value.js';
import { malformed } from '../json/read-json.js';
import { checkDepth } from '../limits.js';
import { normalPath } from '../paths.js';
import { SPELLING, type Spelling } from '../row-notes.js';
import type { EmitRow, Findings, RowReader } from '../row-reader.js';
import { rowsPathOf } from '../select-rows.js';
import { UnreadableSource } from '../source-row.js';
import { countLineBreaks } from '../text-decoding.js';
import { topPathsOf } from '../top-fields.js';
import { XmlElement } from './xml-element.js';

/** saxes knows only XML's five entities and character references: it never fetches or expands a declared one. */
export class XmlReader implements RowReader {
  readonly needsFindings: boolean;

  private readonly parser = new SaxesParser();
  private readonly rowsPath: readonly string[];
  private readonly open: XmlElement[] = [];

  /** How many of the open elements lie on the way to the rows, the root included. */
  private depthOnPath = 0;
  private hasBegun = false;
  private tagLine = 1;
  private hasRows = false;
  private hasEmptyHolder = false;
  private top: Value = null;

  constructor(
    private readonly source: SourceDefinition,
    private readonly emit: EmitRow,
    private readonly options = { keepRows: false },
  ) {
    const path = rowsPathOf(source);
    this.rowsPath = path === '' ? [] : path.split('.').map(normalPath);
    this.needsFindings = topPathsOf(source).length > 0;

    this.parser.on('opentagstart', () => {
      // The parser has read one character past the name, which may have been a line break.
      this.tagLine = this.parser.line - (this.parser.column === 0 ? 1 : 0);
    });
    this.parser.on('opentag', (tag) => this.openElement(tag));
    this.parser.on('closetag', () => this.closeElement());
    this.parser.on('text', (text) => this.open.at(-1)?.addText(text));
    this.parser.on('cdata', (text) => this.open.at(-1)?.addText(text));
    this.parser.on('error', (error) => {
      const hint = /entity/.test(error.message) ? ' (write & as &amp;, and no entity from a DOCTYPE)' : '';
      error.message = error.message.replace(/^\d+:\d+: /, '');
      throw malformed(source, `Line ${this.parser.line}, column ${this.parser.column} is not valid XML${hint}`, error);
    });
  }

  write(text: string): void {
    this.parser.write(this.hasBegun ? text : this.skipLeadingSpace(text));
  }

  end(): Findings {
    this.parser.close();

    if (!this.hasRows && !this.hasEmptyHolder) {
      const setting = this.source.rows === undefined ? 'source.root' : 'source.rows';
      const cause = `There is no element "${rowsPathOf(this.source)}" (${setting}, which starts below the root element)`;
      throw new UnreadableSource(cause);
    }
    return { top: this.top };
  }

  /** XML allows nothing before its declaration, but templates often leave a line break there. */
  private skipLeadingSpace(text: string): string {
    const rest = text.trimStart();
    this.parser.line += countLineBreaks(text.slice(0, text.length - rest.length));
    this.hasBegun = rest !== '';
    return rest;
  }

  private openElement(tag: SaxesTagPlain): void {
    const element = new XmlElement(tag, this.tagLine, this.open.at(-1));
    const depth = this.open.length;
    if (depth === 0 || (depth === this.depthOnPath && normalPath(element.name) === this.rowsPath[depth - 1])) {
      this.depthOnPath++;
    }
    checkDepth(this.source.limits, this.open.push(element));
  }

  private closeElement(): void {
    const element = this.open.pop() as XmlElement;
    const value = element.value();
    const depth = this.open.length;
    const isOnPath = depth < this.depthOnPath;
    const isRow = isOnPath && depth === this.rowsPath.length;

    if (isOnPath) this.depthOnPath--;
    if (isOnPath && depth === this.rowsPath.length - 1 && this.source.rows !== undefined) {
      this.hasEmptyHolder ||= !element.hasChildren;
    }

    if (isRow) {
      this.hasRows = true;
      this.emit({ ...element.asObject(), [SPELLING]: 'xml' satisfies Spelling }, element.line);
    }

    if (depth === 0) this.top = value;
    else this.open.at(-1)?.addChild(element.name, isRow && !this.options.keepRows ? undefined : value);
  }
}
