import { isAlias, isMap, isScalar, isSeq, type ParsedNode } from 'yaml';
import { isMapping } from '../../definition/document/place.js';
import type { JsonSchema, Path } from '../protocol.js';
import { schemasAt } from '../schema-paths.js';
import { EditRefused } from './edit-refused.js';
import { addEntry, extentOf, isFlow, linesOf, removeEntry, type Splice, spliced } from './entry-lines.js';
import { Bare, Element, elementLines, indented, pairLines, writeBlock, writeInline } from './write-value.js';
import { entriesOf, type Found, parseText, type YamlText } from './yaml-text.js';

/** Works out the changes of text that set, add and remove values. It knows nothing of what they mean. */
export class Splicer {
  constructor(
    readonly yaml: YamlText,
    readonly schema: JsonSchema,
  ) {}

  /** The same file after some splices, all of which refer to its present text. */
  after(splices: readonly Splice[]): Splicer {
    const yaml = parseText(spliced(this.yaml.text, splices));
    if (yaml.data !== undefined) return new Splicer(yaml, this.schema);
    throw new EditRefused(
      'That would break the YAML, as it does to lose or pass an anchor that is in use. Change the text instead.',
    );
  }

  set(at: Path, value: unknown): Splice {
    const { yaml } = this;
    const found = yaml.find(at);
    if (found && !found.through) return this.replace(found, at, value);

    const [parentPath, key] = [at.slice(0, -1), at.at(-1)];
    if (key === undefined) {
      const lines = writeBlock(value, at, this.schema).body.map((line) => line + yaml.lineBreak);
      const end = yaml.text.length;
      return { from: end, to: end, text: (/[^\n\uFEFF]$/.test(yaml.text) ? yaml.lineBreak : '') + lines.join('') };
    }
    if (typeof key === 'number') return this.insert(at, value);

    // A key that is merged in from an anchor can be given a value of its own here.
    this.refuseAnchored(parentPath);
    const parent = yaml.nodeAt(parentPath);
    if (!isMap(parent) || parent.items.length === 0) return this.set(parentPath, { [key]: value });

    const lines = isFlow(parent)
      ? [`${writeInline(key, true)}: ${writeInline(value, true)}`]
      : pairLines(key, writeBlock(value, at, this.schema));
    return addEntry(yaml, parent, this.placeOfKey(parentPath, key), lines);
  }

  insert(at: Path, value: unknown): Splice {
    const listPath = at.slice(0, -1);
    this.refuseAnchored(listPath);

    const list = this.yaml.nodeAt(listPath);
    if (!isSeq(list) || list.items.length === 0) return this.set(listPath, [value]);

    const own = value instanceof Element && value.inFlow === isFlow(list) ? value.lines : undefined;
    const lines = own ?? (isFlow(list) ? [writeInline(value, true)] : elementLines(writeBlock(value, at, this.schema)));
    return addEntry(this.yaml, list, Math.min(Number(at.at(-1)), list.items.length), lines);
  }

  /**
   * Adds the element that is at `at` to a list, with its comments and layout where both lists have one style.
   * @param changes within the element, for the copy alone
   */
  insertCopy(at: Path, to: Path, changes: readonly Splice[] = []): Splice {
    const { parent, index, inFlow } = this.own(at);
    if (!isSeq(parent?.node)) throw new EditRefused(`${at.join('.')} is not in a list.`);

    const { text } = this.yaml;
    const { from, to: end, column } = extentOf(this.yaml, parent.node, index);
    const lines = linesOf(spliced(text.slice(0, end), changes).slice(from), column);
    return this.insert(to, new Element(writtenValue(this.yaml, at), lines, inFlow));
  }

  remove(at: Path): Splice {
    const { parent, index } = this.own(at);
    if (!parent) throw new EditRefused('The whole of a file cannot be removed.');
    if (entriesOf(parent.node).length > 1) return removeEntry(this.yaml, parent.node, index);

    const parentPath = at.slice(0, -1);
    const key = parentPath.at(-1);
    const isRequired = schemasAt(this.schema, at.slice(0, -2)).some(({ required }) => required?.includes(String(key)));
    if (typeof key === 'string' && !isRequired && !parent.node.anchor) return this.remove(parentPath);
    return this.set(parentPath, isSeq(parent.node) ? [] : {});
  }

  /** Gives a scalar another value where it is written, which may be under an anchor. */
  rewrite(at: Path, value: unknown): Splice {
    const path = this.yaml.anchorOf(at)?.path ?? at;
    const found = this.own(path);
    const keepsQuotes = typeof value === 'string' && isScalar(found.node) && found.node.type === 'QUOTE_DOUBLE';
    return this.replace(found, path, keepsQuotes ? new Bare(JSON.stringify(value)) : value);
  }

  renameKey(at: Path, name: string): Splice {
    const { key, inFlow } = this.yaml.find(at) as Found;
    const [from, to] = (key as ParsedNode).range;
    return { from, to, text: writeInline(name, inFlow) };
  }

  /** What is written at a path itself, and not under an anchor elsewhere. */
  own(at: Path): Found {
    const found = this.yaml.find(at);
    if (!found) throw new EditRefused(`There is no ${at.join('.')} in this file.`);
    if (found.through) this.refuseAnchored(at);
    return found;
  }

  private refuseAnchored(at: Path): void {
    const anchor = this.yaml.anchorOf(at);
    if (anchor) throw new EditRefused(`This comes from the anchor &${anchor.name}. Change it at line ${anchor.line}.`);
  }

  private replace({ node, parent, index, inFlow }: Found, at: Path, value: unknown): Splice {
    const { yaml } = this;
    const [from, to] = [node.range[0], yaml.endOf(node)];
    const { head, body } =
      inFlow || !parent ? { head: writeInline(value, true), body: [] } : writeBlock(value, at, this.schema);

    const isInline = isFlow(node) || isAlias(node) || (isScalar(node) && !node.type?.startsWith('BLOCK'));
    if (!parent || (body.length === 0 && isInline && from < to)) return { from, to, text: head };

    const extent = extentOf(yaml, parent.node, index);
    const comment = yaml.text.slice(Math.max(to, extent.afterIndicator), extent.to);
    const first = ['', ...(node.anchor ? [`&${node.anchor}`] : []), ...(head ? [head] : [])].join(' ') + comment;
    return {
      from: extent.afterIndicator,
      to: extent.to,
      text: [first, ...indented(body, extent.column + 2)].join(yaml.lineBreak),
    };
  }

  /** After the last key that the schema lists before it. */
  private placeOfKey(mapping: Path, key: string): number {
    const order = schemasAt(this.schema, mapping).flatMap(({ properties = {} }) => Object.keys(properties));
    const earlier = order.slice(0, Math.max(order.indexOf(key), 0));
    const keys = entriesOf(this.yaml.nodeAt(mapping) as ParsedNode).map((entry) => String(entry.key));
    return keys.findLastIndex((each) => earlier.includes(each)) + 1 || keys.length;
  }
}

/** The data at a path, with each number's own digits. */
export function writtenValue(yaml: YamlText, at: Path): unknown {
  const value = yaml.valueAt(at);
  if (Array.isArray(value)) return value.map((_, index) => writtenValue(yaml, [...at, index]));
  if (isMapping(value))
    return Object.fromEntries(Object.keys(value).map((key) => [key, writtenValue(yaml, [...at, key])]));
  return typeof value === 'number' ? new Bare(yaml.writtenAt(at) as string) : value;
}
