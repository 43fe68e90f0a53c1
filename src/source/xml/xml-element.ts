import type { SaxesTagPlain } from 'saxes';
import type { Value, ValueObject } from '../../values/value.js';
import { setKey } from '../paths.js';
import { TEXT } from '../row-notes.js';

/** An element on its way to a value: its text, or an object of its `@attributes` and children. */
export class XmlElement {
  readonly name: string;
  hasChildren = false;

  private members: Record<string, Value> | undefined;
  private text = '';

  constructor(
    tag: SaxesTagPlain,
    readonly line: number,
  ) {
    this.name = localName(tag.name);

    for (const name in tag.attributes) {
      const isPlumbing = name === 'xmlns' || name.startsWith('xmlns:') || name.startsWith('xsi:');
      if (!isPlumbing) this.addMember(`@${localName(name)}`, tag.attributes[name] || null);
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
    return text === null ? (this.members ?? {}) : { ...this.members, [TEXT]: text };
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
