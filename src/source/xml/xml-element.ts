import type { SaxesTagPlain } from 'saxes';
import type { Value, ValueObject } from '../../values/value.js';
import { setKey } from '../paths.js';
import { RAW_TEXT } from '../row-notes.js';

const SCHEMA_INSTANCE = 'http://www.w3.org/2001/XMLSchema-instance';

/** An element on its way to a value: its text, or an object of its `@attributes` and children. */
export class XmlElement {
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
