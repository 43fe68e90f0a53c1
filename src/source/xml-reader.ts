import { SaxesParser, type SaxesTagPlain } from 'saxes';
import type { SourceDefinition } from '../definition/source-definition.js';
import { cleanText } from '../values/clean-text.js';
import { countLineBreaks } from '../values/line-breaks.js';
import type { Value, ValueObject } from '../values/value.js';
import { hasSensitiveFields } from './mask.js';
import { normalPath, rowsPathOf, setKey, topPathsOf, withTopFields } from './paths.js';
import type { EmitRow, Findings, RowReader } from './row-reader.js';
import { checkDepthLimit, RAW_TEXT, SPELLING, type Spelling, UnreadableSource } from './source-row.js';

/** saxes knows only XML's five entities and character references: it never fetches or expands a declared one. */
export class XmlReader implements RowReader {
  readonly needsFindings: boolean;

  private readonly parser = new SaxesParser();
  private readonly rowsPath: readonly string[];
  private readonly open: XmlElement[] = [];
  private readonly keepsRows: boolean;
  /** For each group of rows, the elements around it, from the root down. */
  private readonly groups: XmlElement[][] = [];

  /** How many of the open elements lie on the way to the rows, the root included. */
  private depthOnPath = 0;
  private hasBegun = false;
  private tagLine = 1;
  private hasRows = false;
  private mayHaveNoRows = false;
  private top: Value = null;

  constructor(
    private readonly source: SourceDefinition,
    private readonly emit: EmitRow,
    { keepRows } = { keepRows: false },
  ) {
    this.rowsPath = rowsPathOf(source).map(normalPath);
    this.needsFindings = topPathsOf(source).some(({ depth }) => depth < this.rowsPath.length);
    this.keepsRows = keepRows || topPathsOf(source).some(({ namesAllRows }) => namesAllRows);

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
      // The parser's words may quote the text, in which a sensitive value cannot be told from the rest.
      const cause = hasSensitiveFields(source) ? '' : `: ${cleanText(error.message.replace(/^\d+:\d+: /, ''), 200)}`;
      const { line, column } = this.parser;
      throw new UnreadableSource(`Line ${line}, column ${column} is not valid XML${hint}${cause}`);
    });
  }

  write(text: string): void {
    this.parser.write(this.hasBegun ? text : this.skipLeadingSpace(text));
  }

  end(): Findings {
    this.parser.close();

    if (!this.hasRows && !this.mayHaveNoRows) {
      const setting = this.source.rows === undefined ? 'source.root' : 'source.rows';
      const path = rowsPathOf(this.source).join('.');
      throw new UnreadableSource(`There is no element "${path}" (${setting}, which starts below the root element)`);
    }
    return { top: this.top, ancestors: this.groups.map((group) => group.map((element) => element.asObject())) };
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
    checkDepthLimit(this.source.limits, this.open.push(element));
  }

  private closeElement(): void {
    const element = this.open.pop() as XmlElement;
    const value = element.value();
    const depth = this.open.length;
    const isOnPath = depth < this.depthOnPath;
    const isRow = isOnPath && depth === this.rowsPath.length;

    if (isOnPath) this.depthOnPath--;
    if (isOnPath && depth === this.rowsPath.length - 1 && this.source.rows !== undefined) {
      // XML has no way to write an empty list among other elements, as in a statement with no entries.
      this.mayHaveNoRows ||= !element.hasChildren || this.source.empty === 'ignore';
    }

    if (isRow) this.emitRow(element);

    const isInRow = this.depthOnPath > this.rowsPath.length;
    const isKept = isInRow || this.keepsRows || (this.needsFindings && !isRow);
    if (depth === 0) this.top = value;
    else this.open.at(-1)?.addChild(element.name, isKept ? value : undefined);
  }

  private emitRow(element: XmlElement): void {
    this.hasRows = true;
    if (this.needsFindings && this.groups.at(-1)?.at(-1) !== this.open.at(-1)) this.groups.push([...this.open]);

    const data = { ...element.asObject(), [SPELLING]: 'xml' satisfies Spelling };
    const onlyTheRow = [...this.open.map(() => undefined), element.asObject()];
    this.emit(withTopFields(this.source, data, onlyTheRow), element.line, this.groups.length - 1);
  }
}

const SCHEMA_INSTANCE = 'http://www.w3.org/2001/XMLSchema-instance';

/** An element on its way to a value: its text, or an object of its `@attributes` and children. */
class XmlElement {
  readonly name: string;
  hasChildren = false;

  /** The prefixes of attributes such as `xsi:type`, which are no data. The whole document shares them. */
  private readonly schemaPrefixes: Set<string>;
  private members: Record<string, Value> | undefined;
  private text = '';

  constructor(
    tag: SaxesTagPlain,
    readonly line: number,
    parent: XmlElement | undefined,
  ) {
    this.name = localName(tag.name);
    this.schemaPrefixes = parent?.schemaPrefixes ?? new Set(['xsi:']);

    for (const name in tag.attributes) {
      if (name.startsWith('xmlns:') && tag.attributes[name] === SCHEMA_INSTANCE) {
        this.schemaPrefixes.add(`${localName(name)}:`);
      }
    }
    for (const name in tag.attributes) {
      if (!this.isPlumbing(name)) this.addMember(`@${localName(name)}`, tag.attributes[name] || null);
    }
  }

  addText(text: string): void {
    // The indentation between a million rows must not add up.
    if (!this.hasChildren || /\S/.test(text)) this.text += text;
  }

  /** With no value, the child is not kept. */
  addChild(name: string, value: Value | undefined): void {
    this.hasChildren = true;
    if (value !== undefined) this.addMember(name, value);
  }

  value(): Value {
    return this.members === undefined && !this.hasChildren ? this.ownText() : this.asObject();
  }

  asObject(): ValueObject {
    const text = this.ownText();
    return text === null ? (this.members ?? {}) : { ...this.members, [RAW_TEXT]: text };
  }

  private isPlumbing(attribute: string): boolean {
    if (!attribute.includes(':')) return attribute === 'xmlns';

    // A fragment cut from a larger document may have lost the declaration of its prefix.
    if (attribute.startsWith('xmlns:') || attribute.endsWith(':nil')) return true;
    return this.schemaPrefixes.has(attribute.slice(0, attribute.indexOf(':') + 1));
  }

  private ownText(): string | null {
    return /\S/.test(this.text) ? this.text : null;
  }

  /** A name that repeats holds a list. */
  private addMember(name: string, value: Value): void {
    this.members ??= {};
    const earlier = Object.hasOwn(this.members, name) ? this.members[name] : undefined;

    if (Array.isArray(earlier)) earlier.push(value);
    else setKey(this.members, name, earlier === undefined ? value : [earlier, value]);
  }
}

function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}
