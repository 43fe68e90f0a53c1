import { isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode, parseDocument } from 'yaml';
import { Problems } from '../../definition/document/place.js';
import { type SourceFile, WrittenScalar } from '../../definition/document/written-scalar.js';
import { YamlTree } from '../../definition/document/yaml-tree.js';
import { valueAt } from '../paths.js';
import type { Path } from '../protocol.js';

const TEXTS_REMEMBERED = 6;

/** The anchor that a value comes from, by an alias or a merge key. */
export interface Anchor {
  readonly name: string;
  readonly line: number;
  /** Where the value is written. */
  readonly path: Path;
}

/** A value as it stands in the text. */
export interface Found {
  /** An alias is not followed here. */
  readonly node: ParsedNode;
  readonly key?: ParsedNode | undefined;
  readonly parent?: Found | undefined;
  /** Among its parent's entries. */
  readonly index: number;
  readonly inFlow: boolean;
  /** The anchored node through which it was reached. */
  readonly through?: ParsedNode | undefined;
}

const remembered = new Map<string, YamlText>();

export function parseText(text: string): YamlText {
  const parsed = remembered.get(text) ?? new YamlText(text);
  remembered.delete(text);
  remembered.set(text, parsed);
  if (remembered.size > TEXTS_REMEMBERED) remembered.delete(remembered.keys().next().value as string);
  return parsed;
}

/** A file's text with the place of each value. Offsets count every character, a byte order mark and CRs too. */
export class YamlText {
  /** As the loader reads it. Undefined where it cannot. */
  readonly data: unknown;
  readonly lineBreak: string;
  private readonly top: Found | undefined;
  private readonly lines = new LineCounter();
  private readonly file: SourceFile;
  private readonly tree: YamlTree;

  constructor(readonly text: string) {
    const options = { lineCounter: this.lines, schema: 'core', uniqueKeys: false, keepSourceTokens: true };
    const { contents, errors } = parseDocument(text, { ...options, prettyErrors: false });

    this.lineBreak = text.includes('\r\n') ? '\r\n' : '\n';
    this.file = { text, locate: (offset) => ({ file: '', line: this.lines.linePos(offset).line, column: 1 }) };
    this.tree = new YamlTree(this.file, new Problems());
    this.data = errors.length > 0 ? undefined : this.tree.read(contents)?.value;
    this.top = contents && this.data !== undefined ? { node: contents, index: 0, inFlow: false } : undefined;
  }

  valueAt(path: Path): unknown {
    return valueAt(this.data, path);
  }

  /** A scalar as a text. A number keeps the digits that it was written with. */
  writtenAt(path: Path): string | undefined {
    const node = this.nodeAt(path);
    return isScalar(node) ? node.source : undefined;
  }

  /** With its key, if it has one. */
  rangeOf(path: Path): [from: number, to: number] | undefined {
    const found = this.find(path);
    return found && [(found.key ?? found.node).range[0], this.endOf(found.node)];
  }

  /** The innermost value whose key or text holds the offset. */
  pathAt(offset: number): Path {
    const path: Path[number][] = [];

    for (let node = this.top?.node; isMap(node) || isSeq(node); ) {
      const entries = entriesOf(node);
      const index = entries.findLastIndex(({ key, value }) => ((key ?? value)?.range[0] ?? Infinity) <= offset);
      const { key, value } = entries[index] ?? {};
      if (!value || offset > value.range[2] || isMergeKey(key)) break;

      path.push(isScalar(key) ? key.source : index);
      node = value;
    }
    return path;
  }

  /** For a path that is not written, that of the nearest value above it. */
  anchorOf(path: Path): Anchor | undefined {
    const found = this.find(path);
    if (!found) return path.length > 0 ? this.anchorOf(path.slice(0, -1)) : undefined;

    const anchored = found.through ?? (isAlias(found.node) ? this.follow(found.node) : undefined);
    if (!anchored) return undefined;

    const line = this.lines.linePos(this.text.lastIndexOf(`&${anchored.anchor}`, anchored.range[0])).line;
    return { name: anchored.anchor ?? '', line, path: this.pathOf(this.follow(found.node)) };
  }

  find(path: Path): Found | undefined {
    return path.reduce<Found | undefined>((parent, key) => parent && this.child(parent, key), this.top);
  }

  /** With an alias followed. */
  nodeAt(path: Path): ParsedNode | undefined {
    const found = this.find(path);
    return found && this.follow(found.node);
  }

  /** Where each character of a scalar's value stands. */
  scalarAt(path: Path): WrittenScalar | undefined {
    const node = this.nodeAt(path);
    return isScalar(node) ? new WrittenScalar(node, this.file) : undefined;
  }

  /** The offset of a line and a column that count from 1, as the loader's do. */
  offsetOf(line: number, column: number): number {
    const start = line === 1 ? Number(this.text.startsWith('\uFEFF')) : this.lines.lineStarts[line - 1];
    return (start ?? this.text.length) + column - 1;
  }

  /** The end of a node's last character, before any comment or line break. */
  endOf(node: ParsedNode): number {
    const last = (isMap(node) || isSeq(node)) && !node.flow ? entriesOf(node).at(-1) : undefined;
    if (last) return this.endOf((last.value ?? last.key) as ParsedNode);

    let end = node.range[1];
    while (/\s/.test(this.text.charAt(end - 1))) end--;
    return end;
  }

  follow(node: ParsedNode): ParsedNode {
    return (isAlias(node) && this.tree.targetOf(node)) || node;
  }

  private child(parent: Found, key: Path[number]): Found | undefined {
    const node = this.follow(parent.node);
    if (!isMap(node) && !isSeq(node)) return undefined;

    const through = node === parent.node ? parent.through : node;
    const inFlow = Boolean(node.flow);
    const own = { ...parent, node };
    if (isSeq(node)) {
      const element = typeof key === 'number' ? node.items[key] : undefined;
      return element && { node: element, parent: own, index: Number(key), inFlow, through };
    }

    const index = node.items.findIndex(
      (pair) => isScalar(pair.key) && pair.key.source === key && !isMergeKey(pair.key),
    );
    const pair = node.items[index];
    if (pair?.value) return { node: pair.value, key: pair.key, parent: own, index, inFlow, through };

    const merged = node.items.flatMap((each) => (isMergeKey(each.key) && each.value ? [each.value] : []));
    const sources = merged.flatMap((each) => (isSeq(each) ? each.items : [each]));
    return sources.map((source) => this.child({ ...parent, node: source, through }, key)).find(Boolean);
  }

  private pathOf(node: ParsedNode): Path {
    const path = this.pathAt(node.range[0]);
    return path.slice(0, path.findIndex((_, index) => this.find(path.slice(0, index + 1))?.node === node) + 1);
  }
}

export function entriesOf(node: ParsedNode): { key?: ParsedNode; value: ParsedNode | null }[] {
  if (isMap(node)) return node.items;
  return isSeq(node) ? node.items.map((value) => ({ value })) : [];
}

function isMergeKey(key: ParsedNode | undefined): boolean {
  return isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
}
